"""Small files in shapes that other tools' users have met, each with its one right answer."""
import shutil
import subprocess

import pytest

from binary_files import CONTEXT_KERNEL, CONTEXT_USER, MS, Perf
from binary_support import START, folded, info, times
from support import DATA, SHARED, needs_shared, run, run_json
from tracepoints import Kernel

FAULTS = DATA / "faults"
REAL = DATA / "binary"


@pytest.mark.parametrize("name", ["cant-find-field.report.txt", "cant-find-field.script.txt"])
def test_a_wake_up_with_a_field_that_the_plugin_cannot_find(name):
    text = (FAULTS / name).read_bytes()
    assert times(text) == {"running": 17, "runnable": 3, "sleep": 20}
    assert not info(text)["quality"]["warnings"]


def test_a_package_name_from_the_process_dump():
    focus = run_json("report", FAULTS / "android-package.html", "--focus",
                     "com.example.shop.checkout")["focus"]
    assert (focus["tid"], focus["elapsed_ns"]) == (10, 40 * MS)


def test_the_count_of_cpus_is_not_their_limit():
    assert run_json("info", FAULTS / "option-8.dat")["cpus"] == 1


def test_the_header_of_perfettos_converter_is_no_count_of_cpus():
    assert run_json("info", DATA / "perfetto" / "perfetto-pair.systrace.zst")["cpus"] == 2


def test_two_traces_for_vcpu():
    trace = FAULTS / "option-8.dat"
    assert "one trace" in run("vcpu", "-i", trace, "-i", trace, status=2).err


@needs_shared
def test_the_merged_text_of_two_machines_is_refused():
    error = run("report", SHARED / "traces" / "vm-kinds" / "host-guest.merged.txt.zst",
                status=1).err
    assert "two machines" in error and "--guest" in error


@pytest.mark.parametrize("name, work, nap", [("off-cpu.txt", "work", "nap"),
                                             ("off-cpu.data", "app+0x100", "app+0x200")])
def test_the_sums_of_perfs_off_cpu(name, work, nap):
    data = (FAULTS / name).read_bytes()
    assert folded(data) == {f"app;{work}": 10 * MS, f"app;{nap}": 500 * MS}
    assert folded(data, "--off") == {f"app;{nap}": 500 * MS}


class OffCpuPerf(Perf):
    def attr(self, event):
        software, bpf_output = 1, 10
        plain = super().attr("cpu-clock")
        return self.pack("IIQ", software, self.attr_size, bpf_output) + plain[16:]


@pytest.mark.parametrize("ids", [(10, 11), (11, 10)], ids=["pid first", "tid first"])
def test_a_long_wait_of_perfs_off_cpu_is_a_sample_of_its_own(ids):
    perf = OffCpuPerf(Kernel(), ["offcpu-time"])
    event_update, update_name = 78, 2
    wait = perf.pack("iiQQQQQ", *ids, 700 * MS, 2, CONTEXT_USER, 0x1000, 0)
    data = perf.pipe([perf.record(event_update, perf.pack("QQ", update_name, 1) + b"offcpu-time\0"),
                      perf.comm(10, "main"),
                      perf.side(3, perf.pack("ii", 10, 11) + b"worker\0", 0, 0, 11),
                      perf.sample("offcpu-time", START, 0, 0, raw=wait)])
    [(stack, ns)] = folded(data).items()
    assert (stack.split(";")[0], ns) == ("worker", 700 * MS)


def samples_by_thread(trace):
    totals = {}
    for line in run("flame", trace, "--folded", "--tids").out.splitlines():
        thread = line.split(";")[0].split()[0]
        totals[thread] = totals.get(thread, 0) + int(line.split()[-1])
    return totals


def test_the_column_of_perfs_misc_changes_nothing():
    plain, misc = (run("flame", REAL / f"{name}.txt.zst", "--folded", "--tids").out
                   for name in ("threads", "threads-misc"))
    assert plain and misc == plain


def test_the_folder_of_perfs_threads_is_what_perf_script_prints(tmp_path):
    subprocess.run(["tar", "-C", tmp_path, "-xf", REAL / "threads.tar.zst"], check=True)
    folder = tmp_path / "threads"
    assert samples_by_thread(folder) == samples_by_thread(REAL / "threads.txt.zst")
    assert "give the folder" in run("info", folder / "data", status=1).err
    shutil.copy(REAL / "threads.txt.zst", folder / "data.1")
    assert "data.1" in run_json("info", folder)["quality"]["warnings"][0]


def test_the_folder_of_perfs_kcore_names_the_kernels_frames(tmp_path):
    perf, address = Perf(Kernel(), ["cpu-clock"]), 0xffffffff81000100
    (tmp_path / "data").write_bytes(perf.file([
        perf.comm(10, "app"),
        perf.sample("cpu-clock", START, 0, 10, chain=[CONTEXT_KERNEL, address + 4])]))
    (tmp_path / "kcore_dir").mkdir()
    (tmp_path / "kcore_dir" / "kallsyms").write_text(f"{address:x} T saved_name\n"
                                                     f"{address + 64:x} T next\n")
    assert run("flame", tmp_path, "--folded").out.startswith("app;saved_name ")
