"""in_graph.py torch|cupy group_sum|segment_sum: replays a CUDA graph, at last with a bad index.

The assertion that then fails leaves CUDA unusable, which is why this is a process of its own.
"""

import os
import sys

import reprosum

by_key = sys.argv[2] == "group_sum"
good = [0, 1, 1, 1] if by_key else [0, 1, 4]


def call(x, indices):
    return reprosum.group_sum(x, indices, 2) if by_key else reprosum.segment_sum(x, indices)


if sys.argv[1] == "torch":
    import torch

    x, indices = torch.ones(4, device="cuda"), torch.tensor(good, device="cuda")
    call(x, indices)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call(x, indices)
    replay, wait = graph.replay, torch.cuda.synchronize
else:
    import cupy

    stream = cupy.cuda.Stream(non_blocking=True).use()
    x, indices = cupy.ones(4), cupy.array(good)
    call(x, indices)
    stream.begin_capture()
    result = call(x, indices)
    graph = stream.end_capture()
    replay, wait = (lambda: graph.launch(stream)), stream.synchronize

for scale in (2, 4):
    x *= 2
    replay()
    wait()
    assert result.tolist() == [scale, 3 * scale], result
print("good indices pass", flush=True)

indices[2] = 5
try:
    replay()
    wait()
except Exception as error:
    print(error, flush=True)
    # The libraries' own cleaning up would fail too.
    os._exit(3)
