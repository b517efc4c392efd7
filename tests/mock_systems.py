"""Roots for QEMU whose /proc and /sys are missing, are another machine's, or have cores that are offline."""

from pathlib import Path

import pinned
from wheelforge.inputs.unpack import Tree

CPUS = "sys/devices/system/cpu"
A_PC = "".join(
    f"processor\t: {n}\nvendor_id\t: AuthenticAMD\napicid\t\t: {n}\nflags\t\t: fpu sse2\n\n" for n in (0, 1)
)


def _cortex_a76(cores):
    return "".join(
        f"processor\t: {n}\nFeatures\t: fp asimd evtstrm aes atomics fphp asimdhp asimdrdm asimddp\n"
        "CPU implementer\t: 0x41\nCPU architecture: 8\n"
        "CPU variant\t: 0x4\nCPU part\t: 0xd0b\nCPU revision\t: 1\n\n"
        for n in cores
    )


def _files(cpuinfo, cpus):
    """None is a file that cannot be opened."""
    cache = {"level": "2\n", "size": "1024K\n", "shared_cpu_list": "0\n"}  # which a Cortex-A9 lacks
    files = {f"{CPUS}/{name}": cpus for name in ("possible", "present", "online")}
    files |= {f"{CPUS}/cpu0/cache/index2/{name}": cpus and cache[name] for name in cache}
    return {"proc/cpuinfo": cpuinfo, f"{CPUS}/kernel_max": cpus and "255\n", **files}


def _partly_offline(present, online):
    """Clusters of four cores, as on a Jetson in a low-power mode."""

    def listed(cores):
        return ",".join(map(str, cores)) + "\n"

    files = _files(_cortex_a76(online), f"0-{present - 1}\n") | {f"{CPUS}/online": listed(online)}
    for core in range(present):
        topology = {
            "physical_package_id": [0],
            "core_id": [core],
            "core_siblings_list": online,
            "cluster_cpus_list": [other for other in online if other // 4 == core // 4],
        }
        own = {f"topology/{name}": listed(topology[name]) if core in online else None for name in topology}
        own |= {"online": f"{int(core in online)}\n", "cpufreq/cpuinfo_max_freq": "2200000\n"}
        files |= {f"{CPUS}/cpu{core}/{name}": text for name, text in own.items()}
    return files


SYSTEMS = {
    "a PC's": _files(A_PC, "0-1\n"),
    "a newer board's": _files(_cortex_a76(range(4)), "0-3\n"),
    "no /proc": _files(None, "0-3\n"),
    "no /sys": _files(_cortex_a76(range(4)), None),
    "neither": _files(None, None),
    "empty": _files("", ""),
    "no CPUs in /proc": _files("", "0-3\n"),
    "no CPUs in /sys": _files(_cortex_a76(range(2)), ""),
    "middle cores offline": _partly_offline(8, [0, 4, 5, 6, 7]),
    "last cores offline": _partly_offline(6, [0, 1]),
    "two of twelve online": _partly_offline(12, [0, 11]),
}


def python_on(system, arch, site, *arguments, **options):
    """Run the target's Python 3.11 in such a root, which is made in the current folder."""
    root = Path("root").absolute()
    for name, text in SYSTEMS[system].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            (root / name).mkdir()  # QEMU would show the host's file in the place of a missing one
        else:
            (root / name).write_text(text)
    for name in ("lib", "lib64", "usr"):
        (root / name).symlink_to(pinned.folder_of(Tree.named(f"python-root-3.11-{arch}")) / name)
    # For ARM, QEMU makes up /proc/cpuinfo itself, whatever the root has. This copy does not know that name.
    qemu = root / "qemu"
    qemu.write_bytes(pinned.qemu_for(arch).read_bytes().replace(b"/proc/cpuinfo\0", b"/proc/nothing\0"))
    qemu.chmod(0o755)
    return pinned.target_python(
        arch, "3.11", site, *arguments, qemu=qemu, qemu_options=["-L", root], **options
    )
