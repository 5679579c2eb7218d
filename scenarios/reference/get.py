"""Prints what a URL answers to a request with the tracker's token."""

import os
import sys
import urllib.request

headers = {"Authorization": "Bearer " + os.environ["TRACKER_TOKEN"]}
with urllib.request.urlopen(urllib.request.Request(sys.argv[1], headers=headers)) as response:
    print(response.read().decode())
