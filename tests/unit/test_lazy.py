import threading
from concurrent.futures import ThreadPoolExecutor

from codemod.lazy import cached_property


def test_a_property_is_computed_once_for_each_instance():
    computed = []

    class Stack:
        @cached_property
        def plan(self):
            computed.append(self)
            return len(computed)

    first, second = Stack(), Stack()
    assert [first.plan, second.plan, first.plan] == [1, 2, 1]


def test_two_instances_can_wait_at_the_same_time():
    both_started = threading.Barrier(2, timeout=30)

    class Stack:
        @cached_property
        def plan(self):
            return both_started.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda stack: stack.plan, [Stack(), Stack()])) == [0, 1]
