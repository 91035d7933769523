"""After a search with few fits: repeat the winner with seeds that did not choose it, and judge every change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fitdoctor._core.margins import MIN_GAIN
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._evaluation.gains import relative_gain, selection_bias
from fitdoctor._evaluation.seeds import Seeds
from fitdoctor._search.few_fits import FewFitsSearch, Node
from fitdoctor._search.trials import PROBABLE, BestTrial, Trial, paired

BY_CHANCE = 0.015  # how often the seeds alone may make a change seem to help
MOST_SEEDS = 5
OUT_OF_BAG_WEIGHT = 0.632  # Efron's; on one small dev set, out-of-bag rows alone overstate the luck
LEAST_TRAIN_SHARE = 0.25  # of dev error; a lower train error leaves no bias to cure
ONLY_PROBABLE = "The gain is probable and not sure: it held with new seeds, but on few dev rows."
SEVERAL = "several_settings"


@dataclass(frozen=True)
class Confirmed:
    user_model: Evaluation  # over its seeds
    trials: list[Trial]  # every model tried
    best: list[BestTrial]  # the winner first, then one for each other kind of change


def confirm(search: FewFitsSearch, first: FirstFits, seeds: Seeds) -> Confirmed:
    root, winner = search.root, search.best
    own = [first.user_model] if first.divergence else seeds.runs(root.learner, root.evaluation)
    promising = winner.error <= (1 - MIN_GAIN) * root.error and winner is not root
    if promising:
        _repeat_both(search, first, seeds, own)
    if len(own) == 1 and not first.divergence:
        seeds.repeat(root.learner, root.evaluation, first.baseline)

    user_model = first.user_model if first.divergence else seeds.mean(own)
    trials = {
        node: _trial(node, together(node.kinds), seeds.mean([node.evaluation]), user_model) for node in search.nodes
    }
    best: dict[str, BestTrial] = {}
    if winner is not root:
        fresh = _fresh_runs(winner, seeds)
        kind = _kind_of_path(winner, root)
        trials[winner] = _trial(winner, kind, seeds.mean(fresh or [winner.evaluation]), user_model)
        rivals = [node.evaluation for node in search.nodes if node is not winner]
        # Fresh seeds undo part of the luck that had it picked. The rest lies in the dev rows, which are the same.
        undone = max(trials[winner].changed.error - winner.error, 0.0) / root.error
        bias = max(OUT_OF_BAG_WEIGHT * selection_bias(winner.evaluation, rivals, root.evaluation) - undone, 0.0)
        if fresh and root.evaluation.likelier_fault == "variance" == trials[winner].kind.cures:
            best[kind.title] = _called_for(paired(trials[winner], bias))
        else:
            luck = seeds.luck([len(own), len(fresh) or 1], BY_CHANCE / (1 if fresh else len(search.nodes)))
            best[kind.title] = paired(trials[winner], bias, luck)
    for each in _others(search, trials, seeds, len(own)):
        best.setdefault(each.trial.kind.title, each)

    def merit(each: BestTrial) -> tuple[bool, float]:
        """Within the family, a gain on one seed must not outrank the confirmed one."""
        return each.trial is trials.get(winner) or not each.trial.kind.keeps_family, each.share.value

    return Confirmed(user_model, list(trials.values()), sorted(best.values(), key=merit, reverse=True))


def _called_for(winner: BestTrial) -> BestTrial:
    """The gap between train and dev is evidence for this cure too, so the refits need to show less."""
    lenient = replace(winner, reach=PROBABLE)
    return winner if lenient.status == winner.status else replace(lenient, caveat=ONLY_PROBABLE)


def _repeat_both(search: FewFitsSearch, first: FirstFits, seeds: Seeds, own: Sequence[Evaluation]) -> None:
    """Turn about, until the gain is clear or gone."""
    root, winner = search.root, search.best
    for _ in range(MOST_SEEDS - 1):
        repeated = seeds.repeat(winner.learner, winner.evaluation, first.baseline)
        repeated |= not first.divergence and seeds.repeat(root.learner, root.evaluation, first.baseline)
        if not repeated or not (fresh := _fresh_runs(winner, seeds)):
            return
        gain = relative_gain(seeds.mean(fresh), seeds.mean(own))
        if gain.high < MIN_GAIN or (gain.low > 0 and gain.value > seeds.luck([len(own), len(fresh)], BY_CHANCE / 3)):
            return


def _fresh_runs(node: Node, seeds: Seeds) -> list[Evaluation]:
    runs = seeds.runs(node.learner, node.evaluation)
    return runs[:1] if seeds.is_steady(node.learner) else runs[1:]


def _others(search: FewFitsSearch, trials: dict[Node, Trial], seeds: Seeds, own_seeds: int) -> Iterator[BestTrial]:
    """Changes of the user's model, and then those that added nothing further on. Each rests on one seed."""
    chance, used = BY_CHANCE / max(len(search.nodes), 1), {k for node in search.best.path for k in node.kinds}
    alone = {node.kinds[0] for node in search.nodes if len(node.kinds) == 1}  # a joint move would repeat these
    for node in sorted(search.nodes, key=lambda node: (node.parent is not search.root, node.error)):
        assert node.parent is not None
        if node.parent is search.root and node is not search.best:
            rivals = [
                each.evaluation for each in search.nodes if each.parent is search.root and each.error > node.error
            ]
            bias = selection_bias(node.evaluation, rivals, search.root.evaluation)
            judged = paired(trials[node], bias, seeds.luck([own_seeds, 1], chance))
            if judged.status != "helps" and replace(judged, seed_luck=0.0).status == "helps":
                judged = replace(judged, unconfirmed=True, caveat="It helped with one seed, which may be luck.")
            if not (judged.unconfirmed and node in search.best.path):  # the winner includes it, and was confirmed
                yield judged
        elif node.error >= node.parent.error and not used & set(node.kinds) and not alone & {*node.kinds[1:]}:
            on_top = replace(trials[node], user_model=seeds.mean([node.parent.evaluation]))
            judged = paired(on_top, 0.0, seeds.luck([1, 1], chance))
            yield replace(judged, caveat=f"Tried on top of {node.parent.learner.detail}.")


def _trial(node: Node, kind: RemedyKind, changed: Evaluation, user_model: Evaluation) -> Trial:
    """What a change cures is read from the errors, since a lower learning rate, say, can cure either fault."""
    if kind.keeps_family and kind.cures != "mismatch" and (gain := user_model.error - changed.error) > 0:
        train = user_model.train.value
        fits_better = train - changed.train.value > gain / 2 and train > LEAST_TRAIN_SHARE * user_model.error
        kind = replace(kind, cures="bias" if fits_better else "variance")
    return Trial(kind, node.learner, node.learner.detail, node.learner.code, changed, user_model)


def _kind_of_path(node: Node, root: Node) -> RemedyKind:
    """Each setting counts once, by the side of its given value on which it ended."""
    given, last, kinds = root.learner.params, node.learner.params, {}
    for direction in (each for step in node.path if step.move for each in step.move.directions):
        if (name := direction.hyperparameter) is None or name not in given or name not in last:
            kinds[direction.kind.title] = direction.kind
        elif _side(last[name], given[name]) == _side(
            direction.candidates[0].params[name], direction.start.params[name]
        ):
            kinds[name] = direction.kind
    return together(list(kinds.values()) or node.kinds)


def _side(value: Any, of: Any) -> int:
    """Values that have no order are only equal or not."""
    try:
        return int(value > of) - int(value < of)
    except (TypeError, ValueError):
        return int(repr(value) != repr(of))


def together(kinds: Sequence[RemedyKind]) -> RemedyKind:
    first, *rest = dict.fromkeys(kinds)
    if not rest:
        return first
    *others, last = (kind.title[0].lower() + kind.title[1:] for kind in rest)
    title = ", ".join([first.title, *others]) + f" and {last}"
    cures = first.cures if all(kind.cures == first.cures for kind in rest) else None
    name = first.name if all(kind.name == first.name for kind in rest) else SEVERAL
    return RemedyKind(name, title, cures, keeps_family=all(kind.keeps_family for kind in kinds))
