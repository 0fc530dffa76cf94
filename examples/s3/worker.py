"""A boto3 worker that knows nothing of picket: worker.py put|delete ENDPOINT OBJECT."""

import sys

import boto3  # type: ignore[import]

action, endpoint, name = sys.argv[1:]
s3 = boto3.client("s3", endpoint_url=endpoint)
if action == "put":
    s3.put_object(Bucket="reports", Key=name, Body=b"written by boto3\n")
else:
    s3.delete_objects(Bucket="reports", Delete={"Objects": [{"Key": name}]})
