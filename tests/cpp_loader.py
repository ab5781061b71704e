"""Runs an export in the C++ loader that TF Serving uses, with XLA off, in a process without TensorFlow's Python.

Reads {"export": folder, "feeds": {tensor: [string]}, "fetches": {name: tensor}} and prints {name: flat values}.
"""

import ctypes as c
import importlib.util
import json
import sys
from pathlib import Path

TF_FLOAT, TF_STRING = 1, 7
TSTRING_BYTES = 24


class Output(c.Structure):
    _fields_ = [("operation", c.c_void_p), ("index", c.c_int)]


def main(export, feeds, fetches):
    wheel = Path(importlib.util.find_spec("tensorflow").origin).parent
    c.CDLL(wheel / "libtensorflow_framework.so.2", c.RTLD_GLOBAL)
    library = c.CDLL(wheel / "libtensorflow_cc.so.2", c.RTLD_GLOBAL)

    def call(name, *arguments, returns=c.c_size_t):
        function = getattr(library, name)
        function.restype = returns
        return function(*(c.c_size_t(value) if isinstance(value, int) else value for value in arguments))

    def check():
        if call("TF_GetCode", status, returns=c.c_int):
            sys.exit(call("TF_Message", status, returns=c.c_char_p).decode())

    def outputs(names):
        pairs = [name.rsplit(":", 1) for name in names]
        return (Output * len(pairs))(*((call("TF_GraphOperationByName", graph, n.encode()), int(i)) for n, i in pairs))

    def strings(values):
        tensor = call("TF_AllocateTensor", TF_STRING, (c.c_int64 * 1)(len(values)), 1, TSTRING_BYTES * len(values))
        for index, value in enumerate(values):
            cell = call("TF_TensorData", tensor) + TSTRING_BYTES * index
            call("TF_StringInit", cell)
            call("TF_StringCopy", cell, value.encode(), len(value.encode()))
        return tensor

    def read(tensor):
        data, size = call("TF_TensorData", tensor), call("TF_TensorElementCount", tensor)
        kind = call("TF_TensorType", tensor, returns=c.c_int)
        if kind != TF_STRING:
            return list(((c.c_float if kind == TF_FLOAT else c.c_int32) * size).from_address(data))
        cells = range(data, data + TSTRING_BYTES * size, TSTRING_BYTES)
        return [c.string_at(call("TF_StringGetDataPointer", x), call("TF_StringGetSize", x)).decode() for x in cells]

    call("_ZN10tensorflow21DisableXlaCompilationEv")
    status, graph, tags = call("TF_NewStatus"), call("TF_NewGraph"), (c.c_char_p * 1)(b"serve")
    options = call("TF_NewSessionOptions")
    session = call("TF_LoadSessionFromSavedModel", options, None, export.encode(), tags, 1, graph, None, status)
    check()
    values, results = (c.c_void_p * len(feeds))(*map(strings, feeds.values())), (c.c_void_p * len(fetches))()
    inputs, wanted = (outputs(feeds), values, len(feeds)), (outputs(fetches.values()), results, len(fetches))
    call("TF_SessionRun", session, None, *inputs, *wanted, None, 0, None, status)
    check()
    assert "tensorflow" not in sys.modules
    json.dump(dict(zip(fetches, map(read, results), strict=True)), sys.stdout)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
