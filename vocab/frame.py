"""The frame of a dialogue, `[CLS] u1 [SEP] u2 [SEP]`, for training and every kind of chat."""

from collections.abc import Iterable, Sequence

from vocab.vocabulary import Vocabulary

Turn = Sequence[int]


def frame(turns: Iterable[Turn], vocabulary: Vocabulary) -> list[int]:
    ids = [vocabulary.start_id]
    for turn in turns:
        ids += turn
        ids.append(vocabulary.end_id)
    return ids


def unframe(ids: Sequence[int], vocabulary: Vocabulary) -> list[list[int]]:
    turns: list[list[int]] = [[]]
    for token in ids[1:]:
        if token == vocabulary.end_id:
            turns.append([])
        else:
            turns[-1].append(token)
    return turns if turns[-1] else turns[:-1]


def frame_prompt(turns: Sequence[Turn], vocabulary: Vocabulary, limit: int) -> list[int]:
    """Frame a chat that ends in a question. The oldest exchanges go first, then its middle."""
    while len(turns) > 2 and _framed_length(turns) > limit:
        turns = turns[2:]
    return frame([*turns[:-1], _without_middle(turns[-1], limit - 2)], vocabulary)


def cut_dialogue(ids: list[int], vocabulary: Vocabulary, limit: int) -> list[int]:
    """Fit a framed dialogue to a limit. It keeps its end token and some of its answer."""
    if len(ids) <= limit:
        return ids
    turns = unframe(ids, vocabulary)
    if len(turns) == 1:
        return frame([turns[0][: limit - 2]], vocabulary)
    while len(turns) > 2 and _framed_length(turns) > limit:
        turns = turns[: (len(turns) - 1) // 2 * 2]
    if _framed_length(turns) > limit:
        room = limit - 3
        question = _without_middle(turns[0], max(room // 2, room - len(turns[1])))
        turns = [question, turns[1][: room - len(question)]]
    return frame(turns, vocabulary)


def _framed_length(turns: Sequence[Turn]) -> int:
    return 1 + sum(len(turn) + 1 for turn in turns)


def _without_middle(turn: Turn, limit: int) -> list[int]:
    """People name the complaint first and ask last, so both ends of a question matter."""
    if len(turn) <= limit:
        return list(turn)
    tail = limit // 2
    return [*turn[: limit - tail], *turn[len(turn) - tail :]]
