import random

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import all_trees, random_tree
from tfcharparse.transitions.machine import Machine
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.transitions.oracles import ORACLES, attardi, oracle_actions, swap_eager, swap_lazy
from tfcharparse.transitions.reattachment import reattach
from tfcharparse.transitions.replay import replay
from tfcharparse.transitions.systems import ARC_STANDARD_SWAP, ATTARDI, LEFT_2, SWAP, Situation, System, perform
from tfcharparse.transitions.templates import MINIMAL, YU_VU
from tfcharparse.treebank.trees import tree_fault

FORESTS = [heads for length in range(1, 7) for heads in all_trees(length)]
TREES = [heads for heads in FORESTS if heads.count(0) == 1]


def labelled(moves, single_root=True):
    return System(moves, single_root, ["a", "b", "root"], ["root"], ["a", "b"], labelled=True)


def walk(moves, length):
    """The stack, buffer and heads before each move and at the end, by the plainest means."""
    stack, buffer, heads = [0], list(range(length, 0, -1)), {}
    for move in moves:
        yield stack, buffer, heads
        if move.head is not None:
            heads[stack[-1 - move.dependent]] = stack[-1 - move.head]
        perform(move, stack, buffer)
    yield stack, buffer, heads


@pytest.mark.parametrize("name", ORACLES)
def test_oracles_rebuild_every_small_tree_by_legal_moves(name):
    assert len(TREES) == 8477
    for gold in FORESTS:
        derivation = ORACLES[name].derive(gold)
        if derivation is None:
            assert name == "attardi"
            continue
        system, moves = System(ORACLES[name].moves, gold.count(0) == 1), [move for move, _ in derivation]
        actions = {action.move: action for action in system.actions}
        for step, (stack, buffer, heads) in enumerate(walk(moves, len(gold))):
            if step == len(moves):
                assert (stack, buffer, heads) == ([0], [], dict(enumerate(gold, 1)))
            else:
                situation = Situation(min(len(stack) - 1, 3), not buffer, len(stack) > 1 and stack[-2] < stack[-1])
                assert system.is_legal(actions[moves[step]], situation)


def test_attardi_derives_all_that_exhaustive_search_does():
    derivable = [len(heads) for heads in TREES if attardi(heads)]
    assert [derivable.count(length) for length in (4, 5, 6)] == [59, 475, 4308]
    assert oracle_actions("attardi", (2, 3, 0, 1), "abcd") == []


def test_left_2_removes_the_dependent():
    stack = ["i", "j", "k"]
    perform(LEFT_2, stack, [])
    assert stack == ["j", "k"]


def test_the_lazy_oracle_swaps_less():
    eager, lazy = ([[m for m, _ in oracle(h)].count(SWAP) for h in TREES] for oracle in (swap_eager, swap_lazy))
    assert (sum(eager), sum(lazy)) == (19139, 16981)
    assert all(a >= b for a, b in zip(eager, lazy, strict=True))


def test_oracles_do_not_recurse():
    assert len(swap_eager([*range(2, 5001), 0])) == 10_000


@pytest.mark.parametrize(
    ("moves", "eagerness", "single_root"),
    [
        *((moves, 0, single_root) for moves in (ATTARDI, ARC_STANDARD_SWAP) for single_root in (True, False)),
        (ARC_STANDARD_SWAP, 10, True),  # swaps whenever it may
    ],
)
def test_any_legal_walk_ends_in_a_tree_in_linear_steps(moves, eagerness, single_root):
    system = labelled(moves, single_root)
    machine, lengths = Machine(system, MINIMAL), [*range(12)] * 20 + [60]
    taste = [eagerness * (action.move.head is None) * (1 + (action.move == SWAP)) for action in system.actions]

    def policy(view):
        noise = tf.random.stateless_uniform(tf.shape(view.penalty), [view.step, 0])
        return tf.argmax(noise + taste + view.penalty, 1, tf.int32), (), {}

    nodes = Nodes.from_lengths(tf.constant(lengths))
    steps = tf.function(lambda: machine.run(nodes, policy, [], {}), autograph=False)()
    dependents, heads, actions = (x.numpy().tolist() for x in (steps.dependent, steps.head, steps.action))
    assert sorted(filter(None, dependents)) == nodes.words.numpy().tolist()
    arcs = {d: (h, system.actions[a].label) for d, h, a in zip(dependents, heads, actions, strict=True)}
    taken = np.bincount(nodes.sentence.numpy()[steps.top[:, 0]], minlength=len(lengths))
    assert all(taken <= 10 * np.array(lengths))
    roots = set()
    for root, length in zip(nodes.roots.numpy(), lengths, strict=True):
        tree = [(arcs[word][0] - root, arcs[word][1]) for word in range(root + 1, root + length + 1)]
        assert tree_fault([head for head, _ in tree]) is None
        assert all((head == 0) == (label == "root") for head, label in tree)
        roots.add(sum(head == 0 for head, _ in tree))
    assert (roots == {0, 1}) == single_root


@pytest.mark.parametrize("name", ORACLES)
def test_the_machine_shows_what_a_plain_reading_of_the_template_does(name):
    generator, system = random.Random(0), labelled(ORACLES[name].moves)
    forest = [
        h for h in (random_tree(generator, generator.randint(1, 9)) for _ in range(300)) if ORACLES[name].derive(h)
    ]
    labels = [[generator.choice("ab") if head else "root" for head in heads] for heads in forest]
    ids = [np.array([system.action_ids[a] for a in oracle_actions(name, *t)]) for t in zip(forest, labels, strict=True)]

    def find(position, stack, buffer, heads):
        slot, *path = position.split(".")
        word = [*reversed(stack if slot[0] == "s" else buffer), -1, -1, -1, -1][int(slot[1])]
        for child in path:
            left = sorted(d for d, h in heads.items() if h == word and d < word)
            right = sorted((d for d, h in heads.items() if h == word and d > word), reverse=True)
            word = [*(left if child[0] == "l" else right), -1, -1][int(child[2])]
        return word

    replayed = replay(Machine(system, YU_VU), [len(heads) for heads in forest], ids)
    for gold, names, seen in zip(forest, labels, replayed, strict=True):
        states = walk([system.actions[action].move for action in seen.actions], len(gold))
        for positions, label_ids, state in zip(seen.positions, seen.labels, states, strict=False):
            expected = [find(position, *state) for position in YU_VU]
            assert positions.tolist() == expected
            assert label_ids.tolist() == [
                1 + system.labels.index(names[w - 1]) if w in state[2] else 0 for w in expected
            ]


def test_reattachment_takes_a_proposal_that_is_a_tree_and_never_makes_a_cycle():
    generator = random.Random(0)
    for _ in range(200):
        length = generator.randint(1, 12)
        old, new = random_tree(generator, length), random_tree(generator, length)
        assert reattach(tf.constant([0, *old]), tf.constant([0, *new])).numpy().tolist() == [0, *new]
        wild = [head and generator.choice([head, generator.randint(1, length)]) for head in old]
        assert tree_fault(reattach(tf.constant([0, *old]), tf.constant([0, *wild])).numpy().tolist()[1:]) is None
