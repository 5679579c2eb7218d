"""The client: posts one question to app.py, prints the answer, and fails on an HTTP error."""

import json
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", 8000)
connection.request("POST", "/chat", json.dumps({"message": sys.argv[1]}), {"Content-Type": "application/json"})
response = connection.getresponse()
print(response.read().decode())
sys.exit(response.status != 200)
