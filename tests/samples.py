"""One short conversation, as each tool would write it."""

import json

from transcripts import csv

SAID = [
    ("A", 0.5, 0.75, "Hello,"),
    ("A", 0.75, 1.25, "Zoë"),
    ("B", 2.5, 2.75, "uh"),
    ("B", 2.75, 3.5, "yes."),
]
TURNS = {speaker: [word[1:] for word in SAID if word[0] == speaker] for speaker in "AB"}


def text_of(words):
    return " ".join(text for *_, text in words)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def aws_items(words):
    for start, end, text in words:
        times = {"start_time": str(start), "end_time": str(end)}
        yield times | {
            "type": "pronunciation",
            "alternatives": [{"confidence": "0.9", "content": text.strip(",.")}],
        }
        if text[-1] in ",.":
            yield {"type": "punctuation", "alternatives": [{"confidence": "0.0", "content": text[-1]}]}


def ticks(start, end):
    return {"offsetInTicks": start * 1e7, "durationInTicks": (end - start) * 1e7}


def offsets(start, end):
    return {"offsets": {"from": start * 1000, "to": end * 1000}}


def eaf(*tiers, header=""):
    """A tier is attributes and entries: (start, end, text) in milliseconds, or (parent's id, text)."""
    slots, body = {}, ""
    for tier, (attributes, entries) in enumerate(tiers):
        body += f"<TIER {attributes}>\n"
        for place, (*where, text) in enumerate(entries):
            tag, link = "REF_ANNOTATION", f'ANNOTATION_REF="{where[0]}"'
            if len(where) == 2:
                slots |= {time: f'TIME_VALUE="{time}"' if isinstance(time, int) else "" for time in where}
                tag, link = "ALIGNABLE_ANNOTATION", 'TIME_SLOT_REF1="t{}" TIME_SLOT_REF2="t{}"'.format(*where)
            value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
            body += (
                f'<ANNOTATION><{tag} ANNOTATION_ID="a{tier}.{place}" {link}>{value}</{tag}></ANNOTATION>\n'
            )
        body += "</TIER>\n"
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{name}" {value}/>\n' for name, value in slots.items())
    parts = f"<HEADER>{header}</HEADER>\n<TIME_ORDER>\n{order}</TIME_ORDER>\n{body}"
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT>\n{parts}</ANNOTATION_DOCUMENT>\n'


def grid(*tiers, long=False):
    def values(**fields):
        return "".join(f"{name} = {value}\n" if long else f"{value}\n" for name, value in fields.items())

    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + values(xmin="-0", xmax=9)
    text += "tiers? <exists> ! 7 is a comment\n" + values(size=len(tiers))
    for name, intervals in tiers:
        text += values(kind='"IntervalTier"', name=f'"{name}"', xmin="-0", xmax=9, size=len(intervals))
        for index, (start, end, label) in enumerate(intervals, 1):
            text += f"intervals [{index}]:\n" * long + values(xmin=start, xmax=end, text=f'"{label}"')
    return text


# These give every word its times and its speaker.
TIMED = {
    "words.csv": csv(SAID),
    "words.jsonl": lines(dict(zip(("speaker", "start", "end", "word"), word, strict=True)) for word in SAID),
    "call.ctm": "".join(f"call {who} {start} {end - start} {text} 0.9\n" for who, start, end, text in SAID),
    "call.TextGrid": grid(*((f"{who} - words", words) for who, words in TURNS.items()), long=True),
    "call.eaf": eaf(
        *(
            (f'TIER_ID="words@{who}"', [(int(a * 1000), int(b * 1000), text) for a, b, text in words])
            for who, words in TURNS.items()
        )
    ),
    "elan.tsv": "".join(
        f"words@{who}\t\t00:00:0{a:.3f}\t{a:.3f}\t00:00:0{b:.3f}\t{b:.3f}\t{text}\n"
        for who, a, b, text in SAID
    ),
    "call.vtt": "WEBVTT\n\n"
    + "".join(
        f"00:0{a[0]:.3f} --> 00:0{b[1]:.3f}\n<v {who}>{a[2]} <00:0{b[0]:.3f}>{b[2]}</v>\n\n"
        for who, (a, b) in TURNS.items()
    ),
    "whisperx.json": {
        "segments": [
            {
                "speaker": who,
                "words": [{"word": text, "start": a, "end": b, "score": 0.9} for a, b, text in words],
            }
            for who, words in TURNS.items()
        ]
    },
    "whisper-cpp.json": {
        "systeminfo": "",
        "result": {"language": "en"},
        "transcription": [
            {
                "text": f" {text_of(words)}",
                "speaker": who,
                **offsets(words[0][0], words[-1][1]),
                "tokens": [
                    {"text": "[_BEG_]", **offsets(0, 0)},
                    *({"text": f" {text}", "p": 0.9, **offsets(a, b)} for a, b, text in words),
                ],
            }
            for who, words in TURNS.items()
        ],
    },
    "aws.json": {
        "results": {
            "channel_labels": {
                "channels": [
                    {"channel_label": f"ch_{number}", "items": list(aws_items(words))}
                    for number, words in enumerate(TURNS.values())
                ]
            }
        }
    },
    "google.json": {
        "results": [
            {
                "channelTag": tag,
                "alternatives": [
                    {
                        "transcript": text_of(words),
                        "words": [
                            {"word": text, "startTime": f"{a}s", "endTime": f"{b}s"} for a, b, text in words
                        ],
                    }
                ],
            }
            for tag, words in enumerate(TURNS.values(), 1)
        ]
    },
    "azure.json": {
        "recognizedPhrases": [
            {
                "channel": number,
                **ticks(words[0][0], words[-1][1]),
                "nBest": [
                    {
                        "display": text_of(words),
                        "displayWords": [{"displayText": t, **ticks(a, b)} for a, b, t in words],
                    }
                ],
            }
            for number, words in enumerate(TURNS.values())
        ]
    },
    "deepgram.json": {
        "results": {
            "channels": [
                {
                    "alternatives": [
                        {
                            "transcript": text_of(words),
                            "words": [
                                {"word": text.lower(), "punctuated_word": text, "start": a, "end": b}
                                for a, b, text in words
                            ],
                        }
                    ]
                }
                for words in TURNS.values()
            ]
        }
    },
    "assemblyai.json": {
        "audio_url": "",
        "status": "completed",
        "words": [
            {"text": text, "start": a * 1000, "end": b * 1000, "speaker": who} for who, a, b, text in SAID
        ],
    },
    "supervisions.jsonl": lines(
        {
            "id": who,
            "recording_id": "call",
            "start": words[0][0],
            "duration": words[-1][1] - words[0][0],
            "speaker": who,
            "text": text_of(words),
            "alignment": {"word": [[t, a, b - a] for a, b, t in words]},
        }
        for who, words in TURNS.items()
    ),
}
# These time only whole utterances, or nothing, or have no speakers.
OTHERS = {
    "call.srt": "1\n00:00:00,500 --> 00:00:01,250\nA: Hello, Zoë\n\n"
    "2\n00:00:02,500 --> 00:00:03,500\nB: uh yes.\n",
    "call.stm": ";; notes\ncall 1 A 0.5 1.25 <o,f0> Hello, Zoë\ncall 1 B 2.5 3.5 <o,f0> { uh / um } yes.\n",
    "vosk.json": "".join(
        json.dumps(
            {"result": [{"word": t, "start": a, "end": b, "conf": 1} for a, b, t in words], "text": "x"},
            indent=1,
        )
        for words in TURNS.values()
    ),
    "nemo.json": lines(
        {"audio_filepath": "call.wav", "offset": words[0][0], "duration": 0.75, "text": text_of(words)}
        for words in TURNS.values()
    ),
    "nbest.jsonl": lines(
        {"id": who, "prompt": "Yes?", "ref": text_of(words), "hyps": [{"text": "x", "score": 0}]}
        for who, words in TURNS.items()
    ),
    "sw2005A-ms98-a-word.text": "".join(f"sw2005A-ms98-a-0001 {a} {b} {text}\n" for _, a, b, text in SAID),
    "19-198.trans.txt": "19-198-0000 Hello, Zoë\n19-198-0001 uh yes.\n",
    "call.A.words.xml": '<r xmlns:nite="http://nite.sourceforge.net/">\n{}</r>\n'.format(
        "".join(f'<w nite:id="w{a}" starttime="{a}" endtime="{b}">{text}</w>\n' for _, a, b, text in SAID)
    ),
    "call.utt": "A.1 utt1: Hello, Zoë /\nB.2 utt1: {F uh } yes. /\n",
    "call.txt": "Hello, Zoë\nuh yes.\n",
}
KALDI = {
    "text": "A-1 Hello, Zoë\nB-1 uh yes.\n",
    "segments": "A-1 call-A 0.5 1.25\nB-1 call-B 2.5 3.5\n",
    "utt2spk": "A-1 A\nB-1 B\n",
    "reco2file_and_channel": "call-A call A\ncall-B call B\n",
    "wav.scp": "call-A sph2pipe -f wav -p -c 1 audio/x.sph |\ncall-B sph2pipe -f wav -p -c 2 audio/x.sph |\n",
}
