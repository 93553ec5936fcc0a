"""Ops that share a name: two vendors', and an old plugin's with one that pdplug gained later."""


def test_name_means_the_op_of_the_tensors_device(with_namesakes):
    with_namesakes("""
        pdplug.load_plugin(ALPHA)
        blend = ops.blend
        assert values(blend(on("alpha"))) == values(blend(x)) == [1, 2]
        pdplug.load_plugin(BETA)
        assert values(blend(on("beta"))) == [-1, -2]
        assert values(blend(on("alpha"), 2, 5)) == [7, 9]
        assert values(blend(on("beta"), 2, 5)) == [-3, -8]
        assert values(blend(scale=2, x=on("beta"))) == [-2, -4]
        for version in (None, (1, 0)):
            assert values(blend(on("beta").__dlpack__(max_version=version), 2, 5)) == [-3, -8]
    """)


def test_qualified_name_means_one_op_everywhere(with_namesakes):
    with_namesakes("""
        pdplug.load_plugin(ALPHA), pdplug.load_plugin(BETA)
        for device in ("cpu", "alpha", "beta", "sim"):
            assert values(pdplug.find_op("alpha::blend")(on(device), 2, 5)) == [7, 9]
            assert values(pdplug.find_op("beta::blend")(on(device), 2, 5)) == [-3, -8]
        for device in ("cpu", "sim"):
            with pytest.raises(ValueError, match="call 'alpha::blend' or 'beta::blend'"):
                ops.blend(on(device))
        with pytest.raises(ValueError, match="'gamma::blend'; no loaded plugin of that name"):
            pdplug.find_op("gamma::blend")
        with pytest.raises(ValueError, match="did you mean 'beta::blend'"):
            pdplug.find_op("beta::blnd")
        with pytest.raises(NotImplementedError, match="op 'alpha::sin' has no float32 kernel"):
            pdplug.find_op("alpha::sin")(on("sim"))
    """)


def test_old_plugins_op_keeps_its_meaning_when_pdplug_gains_the_name(with_namesakes):
    with_namesakes("""
        pdplug.load_plugin(ALPHA), pdplug.load_plugin(BETA)
        assert values(ops.sin(on("alpha"))) == [10, 20]
        assert values(ops.sin(on("alpha"), 3, shift=1)) == [4, 7]
        for device in ("cpu", "beta", "sim"):
            np.testing.assert_allclose(ops.sin(on(device)).numpy(), np.sin(x), rtol=1e-6)
        builtin = pdplug.find_op("pdplug::sin")
        np.testing.assert_allclose(builtin(on("alpha")).numpy(), np.sin(x), rtol=1e-6)
    """)
