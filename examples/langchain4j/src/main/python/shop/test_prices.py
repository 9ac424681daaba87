import unittest

from prices import total


class TotalTest(unittest.TestCase):
    def test_nine_cost_the_full_price(self) -> None:
        self.assertEqual(total(9), 2250)

    def test_ten_get_the_discount(self) -> None:
        self.assertEqual(total(10), 2000)
