import pandas as pd

sales = pd.read_csv("sales.csv")
print(sales.groupby("region")["revenue"].agg(["sum", "mean"]))

by_month = sales.pivot(index="month", columns="region", values="revenue")
by_month.plot.bar(title="Revenue by region", rot=0).figure.savefig("chart.png")
