"""Term detection, scored against reference transcripts."""

import json
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

import cesura
from benchmarks.earnings import reference_words
from benchmarks.harness import data, table, work
from cesura.metrics.ranking import found_at_precision
from cesura.retrieval.analyser import Analyser
from cesura.tasks.hypotheses import write_hypotheses

ANALYSER = Analyser("en")
TOLERANCE = 1.0  # seconds between a detection's start and the reference's


def joined(term):
    """Spaces are not spoken, so goodbye is good bye. But A&T is not at, so a short term keeps them."""
    units = ANALYSER.spaced(term).split()
    return ("" if len("".join(units)) > 5 else " ").join(units)


def distinct(terms):
    return {joined(term): term for term in reversed(terms) if term.strip()}


def occurrences(words, terms):
    """Each of the `distinct` terms, with the place of its first word, wherever it stands in the words."""
    units = [(unit, place) for place, word in enumerate(words) for unit in ANALYSER.spaced(word).split()]
    units = [(unit, place) for unit, place in units if unit not in ANALYSER.fillers]
    spelled = [unit for unit, _ in units]
    for first, (_, place) in enumerate(units):
        for stop in range(first + 1, min(first + 10, len(units)) + 1):
            letters = "".join(spelled[first:stop])
            if (key := letters if len(letters) > 5 else " ".join(spelled[first:stop])) in terms:
                yield terms[key], place


def earnings_truth(split):
    """The calls' files, the terms, and when each term is said in each call."""
    files = sorted(data("earnings21/ctm").iterdir())
    files = files[:4] if split == "dev" else files[4:]
    terms = distinct(data("earnings21/terms.txt").read_text().splitlines())
    truth = defaultdict(list)
    for file in files:
        said, _ = reference_words(cesura.read(file), data(f"earnings21/references/{file.stem}.nlp"))
        for term, place in occurrences(said.words["word"], terms):
            truth[term, file.stem].append(said.starts[place])
    return files, list(terms.values()), truth


def judge_by_time(index, terms, truth, least=0.01):
    """Each detection's confidence, and whether it is the surest one near a true occurrence."""
    judged = []
    for term in terms:
        taken = set()
        for hit in cesura.search(index, f'"{term}"', min_confidence=least):
            times = truth.get((term, hit.recording), ())
            near = [time for time in times if abs(time - hit.start) <= TOLERANCE]
            time = next((time for time in near if (hit.recording, time) not in taken), None)
            taken.add((hit.recording, time))
            judged.append((hit.confidence, time is not None))
    return judged


def judge_by_utterance(index, terms, truth):
    judged, taken = [], Counter()
    for term in terms:
        for hit in cesura.search(index, f'"{term}"', min_confidence=0.01, limit=10**6):
            taken[term, hit.utterance] += 1
            judged.append((hit.confidence, taken[term, hit.utterance] <= truth[term, hit.utterance]))
    return judged


def indexed(source, name, subwords):
    cesura.index(source, work(name), subwords=subwords)
    return cesura.Index(work(name))


def report(title, systems, true):
    """The first system is the best path, whose precision, with every match taken, is the one to equal."""
    precision = np.mean([correct for _, correct in next(iter(systems.values()))])
    rows = []
    for name, judged in systems.items():
        confidences, correct = map(np.array, zip(*judged, strict=True))
        found = [found_at_precision(confidences, correct, each) for each in (precision, 0.95, 0.8)]
        sure = correct[confidences >= 0.5]
        rows.append([name, *found, f"{sure.sum()} at {sure.mean():.1%}"])
    header = ["Index", f"Found at {precision:.1%} precision", "at 95%", "at 80%", "From confidence 0.5"]
    table(f"{title}: {true:,} true occurrences", header, rows)


def earnings(split="test"):
    files, terms, truth = earnings_truth(split)
    systems = {
        name: judge_by_time(indexed(files, f"earnings-{split}-{subwords}", subwords), terms, truth)
        for name, subwords in (("Best path", False), ("With sub-words", True))
    }
    report(f"Earnings-21 {split}, {len(terms):,} terms", systems, sum(map(len, truth.values())))


def dstc2_terms():
    """The training references' words, and pairs of words, that are not stop words and occur ten times."""
    counts = Counter()
    for line in data("nbest/dstc2/train.txt").read_text().splitlines():
        words = [word if ANALYSER.terms(word) and word.isalpha() else None for word in line.split()]
        counts.update(filter(None, words))
        counts.update(" ".join(pair) for pair in pairwise(words) if all(pair))
    return distinct([term for term, count in counts.most_common() if count >= 10])


def dstc2(split="test"):
    lists, terms = data(f"nbest/dstc2/{split}.jsonl"), dstc2_terms()
    records = list(map(json.loads, lists.read_text().splitlines()))
    truth = Counter(
        (term, each["id"]) for each in records for term, _ in occurrences(each["ref"].split(), terms)
    )
    kinds = {"10-best lists": lists} | (
        {"confusion networks": lists.with_suffix(".cnet.jsonl")} if split == "test" else {}
    )
    for kind, path in kinds.items():
        best = work(f"best-of-{path.name}")
        rivals = cesura.read_hypotheses(path, nbest=1)
        write_hypotheses(rivals.keep(rivals.bounds[:-1]), best)
        systems = {
            name + ", with sub-words" * subwords: judge_by_utterance(
                indexed(source, f"index-{source.name}-{subwords}", subwords), terms.values(), truth
            )
            for name, source in (("Best path", best), ("Alternatives", path))
            for subwords in (False, True)
        }
        report(f"DSTC2 {split}, {kind}, {len(terms):,} terms", systems, truth.total())
