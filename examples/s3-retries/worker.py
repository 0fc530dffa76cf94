"""A boto3 worker that knows nothing of picket: worker.py ENDPOINT OBJECT."""

import sys

import boto3  # type: ignore[import]

endpoint, name = sys.argv[1:]
s3 = boto3.client("s3", endpoint_url=endpoint)
answer = s3.put_object(Bucket="reports", Key=name, Body=b"written by boto3\n")
print("attempts:", answer["ResponseMetadata"]["RetryAttempts"] + 1)
