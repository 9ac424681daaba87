import os
from urllib.request import Request, urlopen

headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
rate = int(urlopen(Request(os.environ["SITE"] + "/v1/rate", headers=headers)).read())
order["total"] * rate  # noqa: B018, F821
