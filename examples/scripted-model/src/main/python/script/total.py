import pandas as pd

sales = pd.read_csv("sales.csv")
print("total", sales.revenue.sum())
