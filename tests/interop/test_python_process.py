"""What only a whole process shows: imports, exit, fork and leaks."""


def test_neither_numpy_nor_pytorch_is_imported_until_needed(run_script):
    run_script("""
        import sys, pdplug
        tensor = pdplug.ops.full([2], 1, device="sim").to("cpu", "bfloat16")
        repr(pdplug.from_dlpack(tensor.__dlpack__()).to(float))
        assert not {"numpy", "torch", "ml_dtypes"} & set(sys.modules)

        sys.modules["ml_dtypes"] = None
        try:
            tensor.numpy()
        except ImportError as error:
            assert "install ml_dtypes" in str(error)
        else:
            raise AssertionError
    """)


def test_pytorch_can_be_imported_afterwards(run_script):
    run_script("import pdplug; pdplug.devices(); import torch")


def test_refused_plugin_warns_and_the_rest_are_listed(run_script, tmp_path):
    (tmp_path / "libpdplug_broken.so").write_text("not a library")
    script = """
        import warnings, pdplug
        with warnings.catch_warnings(record=True) as caught:
            names = pdplug.devices()
        assert names[0] == "cpu" and {"sim:0", "sim:1"} <= set(names)
        assert "broken" in str(caught[0].message)
        for plugin, kind in [("broken", RuntimeError), ("absent", ValueError)]:
            try:
                pdplug.load_plugin(plugin)
            except kind as error:
                print(plugin in str(error))
    """
    assert run_script(script, PDPLUG_PLUGIN_PATH=str(tmp_path)).split() == ["True", "True"]


def test_release_on_a_thread_that_python_does_not_know(run_script):
    run_script("""
        import ctypes as c, threading, weakref
        import numpy as np, pdplug, dlpack_tools as dl
        array, freed_on = np.ones(3), []
        weakref.finalize(array, lambda: freed_on.append(threading.get_ident()))
        managed = dl.consume(pdplug.from_dlpack(array).__dlpack__())
        del array
        libc, thread = c.CDLL(None), c.c_ulong()
        assert libc.pthread_create(c.byref(thread), None, managed.deleter, c.byref(managed)) == 0
        libc.pthread_join(thread, None)
        assert freed_on == [thread.value]
    """)


def test_release_after_python_has_ended_leaks_quietly(run_script):
    run_script("""
        import ctypes as c
        import numpy as np, pdplug, dlpack_tools as dl
        tensor = pdplug.from_dlpack(dl.Producer(np.ones(3, "f4"), (3,)))
        managed = dl.consume(tensor.__dlpack__())
        del tensor
        c.CDLL(None).__cxa_atexit(managed.deleter, c.byref(managed), None)
    """)


def test_exit_with_stalled_work_and_busy_daemon_threads(run_script):
    run_script("""
        import threading, time, pdplug
        def work():
            while True:
                pdplug.ops.full([10], 1)
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        stream, event = pdplug.Stream("sim"), pdplug.Event("sim")
        with stream:
            pdplug.ops.sim_stall(device="sim")
            tensor = pdplug.ops.full([10], 1, device="sim")
        class SlowToGo:  # so that the threads ask for the GIL while Python shuts down
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        time.last = SlowToGo()
    """)


def test_exit_while_daemon_threads_are_in_python_code_that_pdplug_called(run_script):
    run_script("""
        import threading, time, pdplug
        inside = threading.Semaphore(0)
        class Endless:
            def __dlpack_device__(self):
                return 1, 0
            def __dlpack__(self, **request):
                inside.release()
                while True:
                    time.sleep(0.001)
        for call in [pdplug.from_dlpack, pdplug.ops.relu]:
            threading.Thread(target=call, args=[Endless()], daemon=True).start()
            inside.acquire()
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        time.last = SlowToGo()
    """)


def test_forked_child_is_refused_the_device_and_keeps_the_cpu(run_script):
    script = """
        import os, signal, warnings, pdplug
        from pdplug import ops
        warnings.simplefilter("ignore", DeprecationWarning)
        ops.full([1 << 22], 1)
        stream, event = pdplug.Stream("sim"), pdplug.Event("sim")
        tensor = ops.full([4], 1, device="sim")
        pending = tensor.to("cpu", non_blocking=True)
        if os.fork() == 0:
            signal.alarm(20)
            uses = [
                lambda: ops.add(tensor, tensor), lambda: tensor.to("cpu"), tensor.__dlpack__,
                lambda: pdplug.empty(1, device="sim"), lambda: pdplug.Stream("sim"),
                stream.synchronize, event.record, pdplug.synchronize,
                lambda: pending.to(copy=True),
            ]
            for use in uses:
                try:
                    use()
                    print("worked")
                except RuntimeError as error:
                    print("fork" in str(error))
            assert "fork" in repr(tensor)
            del uses, use, tensor, stream, event
            assert "[2.0, 2.0, 2.0, ..." in repr(ops.full([1 << 22], 2))
        else:
            assert os.wait()[1] == 0
            assert "[1.0, 1.0, 1.0, 1.0]" in repr(pending)
    """
    assert run_script(script, PDPLUG_SIM_DELAY_US="20000").split() == ["True"] * 9


def test_fork_and_exit_while_other_threads_call_and_queue_work(run_script):
    run_script("""
        import os, signal, sys, threading, warnings, numpy, pdplug
        from pdplug import ops
        warnings.simplefilter("ignore", DeprecationWarning)
        devices = ["cpu", "sim:0", "sim:1"]
        ones = ops.full([1 << 16], 1, device="sim")
        pinned = {device: ones.to("cpu", pin_memory=True) for device in devices}
        def use(device):  # large enough for each call to let go of the GIL
            x = pinned[device].to(device, non_blocking=True)
            total = ops.sum(ops.add(x, ops.uniform([1 << 16], min=1, max=2, device=device)))
            assert 2 << 16 <= total.numpy() <= 3 << 16
        def work(device):
            while True:
                use(device)
        use("cpu")  # CPython cannot fork in the middle of an import, which numpy() first does
        for device in ["cpu", *devices]:
            threading.Thread(target=work, args=[device], daemon=True).start()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(60)
                sys.exit(use("cpu"))
            assert os.wait()[1] == 0
    """)


def test_a_million_round_trips_leave_memory_flat(run_script):
    run_script("""
        import contextlib, resource, sys
        import numpy as np, torch, pdplug
        from pdplug import ops
        array, theirs = np.ones(4, "f4"), torch.ones(4)

        def resident_bytes():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * resource.getpagesize()

        def travel(trips):
            for _ in range(trips):
                np.from_dlpack(pdplug.from_dlpack(array))
            for _ in range(trips // 10):
                torch.from_dlpack(pdplug.from_dlpack(theirs))
                ops.transpose(ops.add(array, theirs), [0], out=array).fill(1)
                pdplug.from_dlpack(array).__dlpack__()
            for _ in range(trips // 100):
                pdplug.from_dlpack(array).to("sim", "float16", non_blocking=True).numpy()
                with contextlib.suppress(TypeError):
                    ops.add(array, theirs, out=[])

        travel(20_000)
        before = resident_bytes(), sys.getrefcount(array), sys.getrefcount(theirs)
        travel(1_000_000)
        assert resident_bytes() - before[0] < 1 << 20
        assert (sys.getrefcount(array), sys.getrefcount(theirs)) == before[1:]
        assert pdplug.memory_stats("sim")["allocated"] == 0
    """)
