"""Ops that share a name, from PyTorch."""


def test_pytorch_gets_the_builtin_op_and_can_name_each_vendors(with_namesakes):
    with_namesakes("""
        import torch, pdplug.torch
        pdplug.torch.load_plugin(ALPHA), pdplug.torch.load_plugin(BETA)
        x = torch.from_numpy(x)
        a, b = (x.to(pdplug.torch.device(name)) for name in ("alpha:0", "beta:0"))
        torch.testing.assert_close(a.sin().cpu(), x.sin())
        assert torch.ops.pdplug.sin.alpha(a).tolist() == [10, 20]
        torch.testing.assert_close(torch.ops.pdplug.sin.pdplug(a).cpu(), x.sin())
        assert torch.ops.pdplug.sin(a).tolist() == [10, 20]
        assert torch.ops.pdplug.sin(a, scale=3).tolist() == [3, 6]
        assert torch.ops.pdplug.blend(a, 2, 5).tolist() == [7, 9]
        assert torch.ops.pdplug.blend.beta(b, 2, 5).tolist() == [-3, -8]
        with pytest.raises(RuntimeError, match=r"call torch.ops.pdplug.blend.beta"):
            torch.ops.pdplug.blend(b, 2, 5)
    """)


def test_pdplug_finds_the_device_of_pytorchs_tensors(with_namesakes):
    with_namesakes("""
        import torch, pdplug.torch
        pdplug.torch.load_plugin(ALPHA), pdplug.torch.load_plugin(BETA)
        a, b = (torch.tensor(x).to(pdplug.torch.device(name)) for name in ("alpha:0", "beta:0"))
        assert values(ops.sin(a)) == [10, 20]
        np.testing.assert_allclose(ops.sin(b).numpy(), np.sin(x), rtol=1e-6)
        assert values(ops.blend(a, 2, 5)) == [7, 9]
        assert values(ops.blend(b, 2, 5)) == [-3, -8]
        assert values(pdplug.from_dlpack(b, device="cpu")) == [1, 2]
        assert on("cpu").to(b.requires_grad_()).device == "beta:0"
    """)
