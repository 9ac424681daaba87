import unittest

from app import page


class PageTest(unittest.TestCase):
    def test_the_title_becomes_a_slug(self) -> None:
        self.assertEqual(page("/Two%20Words"), "<h1>two-words</h1>")
