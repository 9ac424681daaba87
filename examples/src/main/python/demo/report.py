import os

import requests

headers = {"Authorization": "Bearer " + os.environ["REPORTS_TOKEN"]}
response = requests.get(os.environ["REPORTS_URL"], headers=headers, timeout=30)
response.raise_for_status()
print(response.status_code, response.text)
