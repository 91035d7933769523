"""The leaderboard as a result stores it: every model tried, and the winner in words and code."""

from fitdoctor._evaluation.gains import relative_gain
from fitdoctor.tuning.blends import Choice
from fitdoctor.tuning.leaderboard import Entry, Leaderboard
from fitdoctor.tuning.result import Candidate, Winner


def standings(board: Leaderboard, choice: Choice) -> tuple[Candidate, ...]:
    """The lowest dev error first."""
    weights = {member.learner.key: weight for member, weight in zip(choice.members, choice.weights, strict=True)}
    entries = board.entries | {member.learner.key: member for member in choice.members}
    winner = choice.blended or choice.members[0].evaluation

    def candidate(entry: Entry) -> Candidate:
        result = entry.evaluation
        return Candidate(
            name=entry.learner.name,
            detail=entry.learner.detail,
            dev=result.dev.estimate,
            weight=weights.get(entry.learner.key, 0.0),
            behind=relative_gain(winner, result) if result is not winner and result.dev.same_rows(winner.dev) else None,
        )

    return tuple(map(candidate, sorted(entries.values(), key=lambda entry: (entry.error, entry.learner.detail))))


def winner_of(choice: Choice) -> Winner:
    learners = [member.learner for member in choice.members]
    words = [f"{each.name} with {each.detail}" if each.detail else each.name for each in learners]
    if len(learners) == 1:
        return Winner(description=words[0], code=learners[0].code)
    parts = "; ".join(f"{weight:.0%} {each}" for weight, each in zip(choice.weights, words, strict=True))
    blend = learners[0].blended(learners, [round(weight, 4) for weight in choice.weights], choice.power)
    return Winner(description=f"a blend of {len(learners)} models: {parts}", code=blend.code if blend else "")
