def test_the_demo_says_that_it_needs_git(cli, tmp_path):
    assert "needs git" in cli("demo", env={"PATH": str(tmp_path)}, code=1).err
