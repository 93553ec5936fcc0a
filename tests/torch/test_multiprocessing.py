"""A device's tensors in torch.multiprocessing."""

from multiprocessing.reduction import ForkingPickler

import pytest
import torch
from processes import LONG_TIMEOUT, run_python


def test_a_message_has_a_copy_in_which_views_stay_views(late):
    whole = torch.arange(6.0, device=late).view(2, 3) + 1
    weight = torch.nn.Parameter(torch.ones(2, dtype=torch.bfloat16, device=late))
    sent = [whole, whole.T[1], weight, whole.new_empty(0, 2), torch.ones(1)]
    received = ForkingPickler.loads(ForkingPickler.dumps(sent))
    torch.testing.assert_close(received, sent)
    assert isinstance(received[2], torch.nn.Parameter) and received[4].is_shared()
    received[1].zero_()
    assert received[0].tolist() == [[1, 0, 3], [4, 0, 6]]
    assert whole.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_memory_that_was_to_be_shared_is_not_copied_in_silence(sim):
    model = torch.nn.Linear(2, 2).to(sim).share_memory()
    with pytest.raises(RuntimeError, match="cannot share the memory of sim:0"):
        ForkingPickler.dumps(model)
    copy = ForkingPickler.loads(ForkingPickler.dumps(model.bias.detach().clone()))
    assert copy.tolist() == model.bias.tolist()


@pytest.mark.slow
def test_a_tensor_goes_to_a_spawned_process_and_back(tmp_path):
    (tmp_path / "main.py").write_text("""
import torch

def double(tensor, queue):  # in a process that has not imported pdplug
    queue.put(tensor * 2)

if __name__ == "__main__":
    import pdplug.torch
    sim, context = pdplug.torch.device("sim:1"), torch.multiprocessing.get_context("spawn")
    queue = context.SimpleQueue()
    child = context.Process(target=double, args=(torch.arange(3, device=sim), queue))
    child.start()
    child.join()
    assert child.exitcode == 0
    result = queue.get()
    assert (result.device, result.tolist()) == (sim, [0, 2, 4])
""")
    run_python(tmp_path / "main.py", timeout=LONG_TIMEOUT)
