from cordon import find_order

orders = [find_order(id=number) for number in range(1000)]
print(sum(order["cents"] for order in orders if order["late"]))
