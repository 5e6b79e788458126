"""The same rival transcripts, in each format that holds them. "the cat" is the best, and "a cat" is next."""

import json
import struct

SLF = """# a comment
VERSION=1.0
UTTERANCE="u1.mfc"
lmscale=2.0 wdpenalty=0.0
NODES=5 LINKS=5
I=4 t=0.00 W=!NULL
I=1 t=0.20 W=the
I=2 t=0.20 W=a v=1
I=3 t=0.50 W=cat
I=0 t=0.60 W=</s>
J=0 S=3 E=0
J=1 S=4 E=1 a=-1.0 l=-0.5
J=2 S=4 E=2 a=-1.0 l=-1.0
J=3 S=1 E=3 a=-2
J=4 S=2 E=3 a=-2
"""
KALDI = "u1\n0 1 1 0.5,1,7_7\n0 1 2 1,1,7_7\n1 2 3 0,2,7_7_7\n2 0,0,\n\n"
SYMBOLS = "<eps> 0\nthe 1\na 2\ncat 3\n"
TIMED = "({}) {} ( st: 0.0 et: 0.2 g: -5 a: -9 ) dh ( st: 0.0 et: 0.1 g: 0 a: -4 )"
TIMED += " cat ( st: 0.2 et: 0.5 g: -1 a: -2 )\n"
HYPS = [
    {"text": "a cat", "score": -2.0, "starts": [0, 0.2], "ends": [0.2, 0.5], "gpt": -7},
    {"text": "the cat", "score": -1.0, "starts": [0, 0.2], "ends": [0.2, 0.5], "gpt": -6.5},
]
READINGS = [{"transcript": "the cat", "confidence": 0.8}, {"transcript": "a cat", "confidence": 0.4}]
FILES = {
    "u1.slf": SLF,
    "compact.lat": KALDI,
    "arcs.txt": "u1\n0 1 7 the 0.5,1\n0 1 7 a 1,1\n1 2 7 cat\n2\n",
    "u1.score": "-10 -3 2 <s> the cat </s>\n-9 -4 2 a -pau- cat\n",
    "u1.nbest": "NBestList2.0\n" + TIMED.format(-30, "a") + TIMED.format(-20, "the"),
    "u1.old": "NBestList1.0\n(-20) the cat\n(-30) a cat\n",
    "u1.mesh": "name u1\nnumaligns 3\nposterior 1\nalign 0 <s> 1\nalign 1 the 0.7 a 0.3\n"
    "info 1 the 0 0.2 -1 -1 : :\n"
    "align 2 cat 1 *DELETE* 0\ninfo 2 cat 0.2 0.3 -1 -1 : :\n",
    "lists.jsonl": json.dumps({"id": "u1", "speaker": 7, "channel": 0, "ref": "a cat", "hyps": HYPS}),
    "slots.jsonl": json.dumps(
        {"id": "u1", "cnet": [[0, 0.2, [["the", -0.4], ["a", -1.1]]], [0.3, 0.5, [["cat", 0]]]]}
    ),
    "google.json": json.dumps({"results": [{"alternatives": READINGS}]}),
}


def binary_kaldi():
    def weight(graph, acoustic, frames):
        return struct.pack(f"<ffi{frames}i", graph, acoustic, frames, *[7] * frames)

    def state(final, *arcs):
        listed = (
            struct.pack("<ii", word, word) + weight(*costs) + struct.pack("<i", to)
            for word, to, *costs in arcs
        )
        return weight(final, final, 0) + struct.pack("<q", len(arcs)) + b"".join(listed)

    header = b"u1 \xd6\xfd\xb2\x7e\x06\0\0\0vector\x10\0\0\0compactlattice44" + struct.pack(
        "<iiQqqq", 2, 0, 0, 0, 3, 0
    )
    never = float("inf")
    return (
        header + state(never, (1, 1, 0.5, 1, 2), (2, 1, 1, 1, 2)) + state(never, (3, 2, 0, 2, 3)) + state(0)
    )
