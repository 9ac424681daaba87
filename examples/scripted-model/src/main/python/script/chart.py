import matplotlib.pyplot as plt

by_region = sales.groupby("region").revenue.sum()  # noqa: F821 (the first turn defines it)
by_region.plot.bar()
plt.show()
print("best", by_region.idxmax(), by_region.max())
