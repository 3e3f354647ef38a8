"""The server's side of the protocol: who may call, reattaching, artifacts, and requests that are wrong."""

import contextlib
import pathlib
import socket
import stat
import subprocess
import unittest
import uuid
import zlib

import grpc
import numpy as np
import zstandard
from pyspark.sql.connect import proto

import harness
from wire import ENDLESS, Wire, eventually, first_column


def setUpModule():
    global server
    server = unittest.enterModuleContext(harness.server())


class WireTest(unittest.TestCase):
    def setUp(self):
        self.wire = Wire(server.url)
        self.addCleanup(self.wire.channel.close)

    @contextlib.contextmanager
    def refusal(self, text):
        with self.assertRaises(grpc.RpcError) as caught:
            yield
        self.assertIn(text, caught.exception.details())


class Access(WireTest):
    def test_a_call_needs_the_token(self):
        right = self.wire.options["metadata"][0][1]
        self.assertEqual([1], first_column(self.wire.execute("SELECT 1")))
        for wrong in [None, "Bearer ", right[:-1], right + "0", right[:-1] + "x"]:
            self.wire.options["metadata"] = [("authorization", wrong)] if wrong else []
            with self.assertRaises(grpc.RpcError) as caught:
                list(self.wire.execute("SELECT 1"))
            self.assertEqual(grpc.StatusCode.UNAUTHENTICATED, caught.exception.code())

    def test_it_listens_on_loopback_alone(self):
        tables = [path for name in ("tcp", "tcp6") if (path := pathlib.Path("/proc/net", name)).exists()]
        rows = [line.split() for table in tables for line in table.read_text().splitlines()]
        port = f":{int(self.wire.port):04X}"
        addresses = {row[1].removesuffix(port) for row in rows if row[1].endswith(port) and row[3] == "0A"}
        self.assertIn(addresses, [{"0100007F"}, {"0100007F", "00000000000000000000000001000000"}])

    def test_the_port_cannot_be_shared(self):
        for family, host in [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")]:
            with self.assertRaises(OSError):
                socket.create_server((host, int(self.wire.port)), family=family, reuse_port=True).close()

    def test_a_port_that_is_taken_on_one_address_is_refused(self):
        try:
            holder = socket.create_server(("::1", 0), family=socket.AF_INET6, reuse_port=True)
        except OSError:
            holder = socket.create_server(("127.0.0.1", 0), reuse_port=True)
        with holder:
            command = ["sluice", "connect", "--port", str(holder.getsockname()[1])]
            result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        self.assertEqual((1, ""), (result.returncode, result.stdout))
        self.assertIn("cannot listen on port", result.stderr)

    def test_the_token_stays_out_of_logs_and_process_lists(self):
        log = server.folder / "log"
        command = ["sluice", "connect", "-n", "2", "--slots", "1", "--event-log", "events"]
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=server.folder, stdout=output, stderr=output)
        try:
            eventually(lambda: ".url\n" in log.read_text())
            private = pathlib.Path(log.read_text().splitlines()[0])
            self.assertEqual(0o600, stat.S_IMODE(private.stat().st_mode))
            url = private.read_text().strip()
            self.assertEqual([10], first_column(Wire(url).execute("SELECT count(*) FROM range(10)")))
            token = url.partition("token=")[2].encode()
            self.assertNotIn(token, server.url.encode())
            for path in pathlib.Path("/proc").glob("[0-9]*/cmdline"):
                with contextlib.suppress(OSError):
                    self.assertNotIn(token, path.read_bytes())
        finally:
            process.terminate()
            status = process.wait(60)
        self.assertEqual(0, status)
        self.assertFalse(private.exists())
        self.assertNotIn(token, log.read_bytes() + (server.folder / "events").read_bytes())


class Reattaching(WireTest):
    def test_a_result_goes_on_where_its_call_broke(self):
        operation, rows = str(uuid.uuid4()), 3_000_000
        call = self.wire.execute(f"SELECT id FROM range({rows})", operation_id=operation)
        responses = [next(call), next(call)]
        call.cancel()
        self.wire.call(
            "ReleaseExecute", operation_id=operation, release_until={"response_id": responses[0].response_id}
        )
        with self.refusal("POSITION_NOT_AVAILABLE"):
            next(self.wire.call("ReattachExecute", operation_id=operation))
        responses += self.wire.call(
            "ReattachExecute", operation_id=operation, last_response_id=responses[1].response_id
        )
        np.testing.assert_array_equal(np.arange(rows), first_column(responses))
        self.assertTrue(responses[-1].HasField("result_complete"))

        self.wire.call("ReleaseExecute", operation_id=operation, release_all={})
        with self.refusal("OPERATION_NOT_FOUND"):
            next(self.wire.call("ReattachExecute", operation_id=operation))

    def test_an_error_is_told_again_and_the_operation_does_not_run_twice(self):
        operation = str(uuid.uuid4())
        with self.refusal("DIVIDE_BY_ZERO"):
            list(self.wire.execute("SELECT 1 / id FROM range(1)", operation_id=operation))
        with self.refusal("DIVIDE_BY_ZERO"):
            list(self.wire.call("ReattachExecute", operation_id=operation))
        with self.refusal("OPERATION_ALREADY_EXISTS"):
            list(self.wire.execute("SELECT 1", operation_id=operation))

    def test_a_query_that_cannot_be_reattached_ends_with_its_call(self):
        self.wire.options["timeout"] = 0.5
        with self.assertRaises(grpc.RpcError):
            list(self.wire.execute(ENDLESS, reattachable=False))
        self.assertEqual([3], first_column(Wire(server.url).execute("SELECT count(*) FROM range(3)")))


class Artifacts(WireTest):
    def add(self, *requests):
        requests = [proto.AddArtifactsRequest(session_id=self.wire.session_id, **fields) for fields in requests]
        return self.wire.stub.AddArtifacts(iter(requests), **self.wire.options)

    def exists(self, name):
        request = proto.ArtifactStatusesRequest(session_id=self.wire.session_id, names=[name])
        return self.wire.stub.ArtifactStatus(request, **self.wire.options).statuses[name].exists

    @staticmethod
    def chunk(data):
        return {"data": data, "crc": zlib.crc32(data)}

    def whole(self, name, data=b"x"):
        return {"batch": {"artifacts": [{"name": name, "data": self.chunk(data)}]}}

    def begin(self, name, size, chunks):
        beginning = {"name": name, "total_bytes": size, "num_chunks": chunks, "initial_chunk": self.chunk(b"ab")}
        return {"begin_chunk": beginning}

    def test_they_arrive_whole_or_in_chunks(self):
        response = self.add(self.whole("cache/a"), self.begin("files/b", 3, 2), {"chunk": self.chunk(b"c")})
        self.assertEqual(["cache/a", "files/b"], [each.name for each in response.artifacts if each.is_crc_successful])
        self.assertEqual([True, True, False], [self.exists(name) for name in ("cache/a", "files/b", "files/c")])
        self.add(self.whole("files/b", b"abc"))
        with self.refusal("ARTIFACT_ALREADY_EXISTS"):
            self.add(self.whole("files/b", b"other"))

    def test_a_bad_upload_leaves_nothing(self):
        for text, request in [
            ("INVALID_ARTIFACT_PATH", self.whole("files/../../x")),
            ("INVALID_ARTIFACT_PATH", self.whole("/files/x")),
            ("jars and classes", self.whole("jars/x.jar")),
            ("checksum", {"batch": {"artifacts": [{"name": "files/x", "data": {"data": b"x", "crc": 1}}]}}),
            ("cut short", self.begin("files/x", 3, 2)),
            ("larger than it said", self.begin("files/x", 1, 1)),
            ("has room for", self.begin("files/x", 1 << 60, 2)),
            ("chunks", {"chunk": self.chunk(b"c")}),
        ]:
            with self.subTest(text), self.refusal(text):
                self.add(self.whole("files/good"), request)
        self.assertFalse(self.exists("files/good"))


class Requests(WireTest):
    def raw(self, method, request):
        return self.wire.channel.unary_unary("/spark.connect.SparkConnectService/" + method)(
            request, **self.wire.options
        )

    def test_plans_may_be_compressed(self):
        data = zstandard.compress(
            proto.Relation(sql={"query": f"SELECT length('{'x' * 300_000}')"}).SerializeToString()
        )

        def plan(data):
            return {"compressed_operation": {"data": data, "op_type": 1, "compression_codec": 1}}

        self.assertEqual([300_000], first_column(self.wire.call("ExecutePlan", plan=plan(data))))
        schema = self.wire.call("AnalyzePlan", schema={"plan": plan(data)}).schema.schema
        self.assertTrue(schema.struct.fields[0].data_type.HasField("integer"))
        with self.refusal("cut short"):
            list(self.wire.call("ExecutePlan", plan=plan(data[:-3])))

    def test_wrong_ones_are_refused(self):
        with self.refusal("Sluice does not support /spark.connect.SparkConnectService/Novel"):
            self.raw("Novel", b"")
        with self.refusal("malformed"):
            self.raw("Config", b"\xff\xff")
        with self.refusal("UUID"):
            list(Wire(server.url, session_id="../x").execute("SELECT 1"))
        with self.refusal("SESSION_CHANGED"):
            list(self.wire.execute("SELECT 1", client_observed_server_side_session_id=str(uuid.uuid4())))

    def test_plans_that_nest_too_deeply_are_refused(self):
        def field(number, content):
            size, header = len(content), bytes([number << 3 | 2])
            while size > 127:
                size, header = size >> 7, header + bytes([size & 127 | 128])
            return header + bytes([size]) + content

        for depth, text in [(3900, "a chain of over"), (20_000, "nests over")]:
            relation = proto.Relation(range={"end": 1, "step": 1}).SerializeToString()
            for _ in range(depth):
                relation = field(proto.Relation.LIMIT_FIELD_NUMBER, field(1, relation) + b"\x10\x01")
            request = field(1, self.wire.session_id.encode()) + field(3, field(1, relation))
            with self.subTest(depth), self.refusal(text):
                self.raw("ExecutePlan", request)


if __name__ == "__main__":
    unittest.main()
