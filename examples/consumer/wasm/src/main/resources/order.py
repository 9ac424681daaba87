from cordon import find_order

order = find_order(id=7)
