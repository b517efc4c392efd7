from wheelforge.engine.processes import Processes


def test_what_a_command_leaves_in_the_background_does_not_hold_it_up(tmp_path):
    lines = []
    script = "(sleep 60; echo late) & echo done; exit 3"
    assert Processes().run(["/bin/sh", "-c", script], {"PATH": "/bin"}, tmp_path, lines.append) == 3
    assert lines == ["done\n"]
