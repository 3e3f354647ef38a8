"""Speaks the protocol without a SparkSession, for what Apache's client would never send, or would hide."""

import re
import time
import uuid

import grpc
import pyarrow as pa
from pyspark.sql.connect import proto
from pyspark.sql.connect.proto.base_pb2_grpc import SparkConnectServiceStub

# It would take hours, and no optimizer sees through it.
ENDLESS = "SELECT max(xxhash64(id)) FROM range(1000000000000000)"


class Wire:
    def __init__(self, url, host="localhost", session_id=None):
        self.port, token = re.fullmatch(r"sc://localhost:(\d+)/;token=(\w+)", url).groups()
        self.channel = grpc.insecure_channel(f"{host}:{self.port}", [("grpc.max_receive_message_length", -1)])
        self.stub = SparkConnectServiceStub(self.channel)
        self.options = {"metadata": [("authorization", f"Bearer {token}")], "timeout": 120}
        self.session_id = session_id or str(uuid.uuid4())

    def call(self, method, **fields):
        request = getattr(proto, method + "Request")(session_id=self.session_id, **fields)
        return getattr(self.stub, method)(request, **self.options)

    def execute(self, query, reattachable=True, **fields):
        options = [{"reattach_options": {"reattachable": reattachable}}]
        return self.call("ExecutePlan", plan={"root": {"sql": {"query": query}}}, request_options=options, **fields)

    def has_session(self):
        """Asks without counting as its client."""
        return bool(self.call("ReleaseExecute", release_all={}).server_side_session_id)


def first_column(responses):
    batches = [pa.ipc.open_stream(r.arrow_batch.data).read_next_batch() for r in responses if r.HasField("arrow_batch")]
    return pa.chunked_array([batch.column(0) for batch in batches]).to_numpy()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("it never came true")
        time.sleep(0.05)
