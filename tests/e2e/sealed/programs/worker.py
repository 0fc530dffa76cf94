"""worker.py CLIENT NAME: writes NAME-1, waits for a line, and writes NAME-2."""

import importlib
import sys

client, name = sys.argv[1:]
library = importlib.import_module(client)
if client == "boto3":
    s3 = library.client("s3")

    def write(text):
        s3.put_object(Bucket="reports", Key=text, Body=b"data")

else:
    session = library.Session() if client == "requests" else library.Client()

    def write(text):
        session.post(f"https://api.github.com/gists?note={text}", json={}).raise_for_status()


write(f"{name}-1")
print("half-way", flush=True)
sys.stdin.readline()
write(f"{name}-2")
