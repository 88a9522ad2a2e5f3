"""Why a VM waited: `vcpu --root-cause` and the report, against measured and designed truth."""
import csv
import random
import re

import pytest

from stacks import folded
from support import DATA, run, run_json
from test_recording_format import END, HEADER, chunk, event, record, signed, switch
from vm_support import OWN, REFERENCE, Host, metrics, planted, root_causes, saving, text_of, without

SCENARIOS = [pytest.param(folder, name, id=f"{folder.parent.name}-{name}")
             for folder in (OWN, REFERENCE)
             for name in dict.fromkeys(row["scenario"] for row in planted(folder))]


def near(seconds, looser=0):
    """Two runs of the emulator differ by about a millisecond a read, hence the absolute margin."""
    return pytest.approx(seconds, rel=(0.10 if seconds < 2 else 0.05) + looser, abs=0.06)


def check_blame(trace, folder, scenario):
    rows = [row for row in planted(folder) if row["scenario"] == scenario]
    causes = root_causes(trace, "--vm", rows[0]["vcpu_tid"])
    for row in rows:
        assert causes.pop(row["thread"], 0) == near(saving(row))
    if scenario != "two-vms-boot":  # its VMs compete for the CPUs
        assert all(seconds < 0.5 for name, seconds in causes.items() if name != "<guest idle>")


@pytest.mark.parametrize("folder, scenario", SCENARIOS)
def test_the_planted_thread_is_blamed_and_no_bystander(folder, scenario):
    text = text_of(folder / f"{scenario}.txt.zst")
    check_blame(text, folder, scenario)
    check_blame(without("kvm|hrtimer", text), folder, scenario)
    if (folder / f"{scenario}.dat").exists():
        check_blame(folder / f"{scenario}.dat", folder, scenario)


@pytest.mark.parametrize("folder, scenario", SCENARIOS)
def test_the_report_sums_up_and_predicts_the_saving(folder, scenario):
    row = next(row for row in planted(folder) if row["scenario"] == scenario)
    fix = "runqueue=0" if row["thread"] == "hog" else f"{row['thread']}=0"
    report = run_json("report", folder / f"{scenario}.txt.zst", "--focus", row["vcpu_tid"],
                      "--what-if", fix)
    elapsed = report["focus"]["elapsed_ns"]
    assert sum(cause["ns"] for cause in report["causes"]) == elapsed
    assert (elapsed - report["what_if"]["elapsed_ns"]) / 1e9 == near(saving(row), looser=0.03)


def test_the_demo():
    row = next(row for row in planted(OWN) if row["scenario"] == "disk-timer")
    first = run_json("report", OWN / "disk-timer.dat")["causes"][0]
    assert (first["kind"], first["name"], first["chain"]) == ("device", "virtio_blk",
                                                              ["crosvm_vcpu0"])
    assert first["ns"] / 1e9 == near(saving(row))


def test_an_idle_guest_is_nobodys_fault():
    first = run_json("report", OWN / "tick-idle.txt.zst")["causes"][0]
    assert (first["kind"], first["name"]) == ("timer", "<guest idle>")


@pytest.mark.parametrize("dropped", ["none", "kvm|hrtimer"])
def test_a_fixed_disk_is_not_blamed_for_the_guests_sleep(dropped):
    causes = root_causes(without(dropped, text_of(OWN / "disk-between.fixed.txt.zst")))
    assert causes.get("virtio_blk", 0) < 0.08


@pytest.mark.parametrize("dropped", ["kvm_entry|kvm_exit", "kvm_vcpu_wakeup", "kvm_msi|kvm_apic"])
def test_any_subset_of_the_kvm_events_shows_polling(dropped):
    check_blame(without(dropped, text_of(OWN / "poll-tick.txt.zst")), OWN, "poll-tick")


def test_polling_that_is_only_inferred_is_announced():
    trace = without("kvm|hrtimer", text_of(OWN / "poll-overlap.txt.zst"))
    assert "may be halt polling" in run("vcpu", "-i", "-", "--root-cause", input=trace).err


def test_a_fix_for_one_vm_does_not_shorten_the_other():
    report = run_json("report", OWN / "two-vms.txt.zst", "--what-if", "IO slow=0")
    assert report["causes"][0]["name"] == "IO slow"
    assert report["what_if"]["elapsed_ns"] / 1e9 == near(5.8461)


def read(host, start, latency, vcpu="vcpu0", device="blk", compute=0):
    """The vCPU, which runs at `start`, kicks, computes and halts. The device wakes it."""
    host.at(start, host.wake, host.cpu(vcpu), device).at(start, host.run, host.cpu(device), device)
    host.at(start, host.run, host.cpu(device), None, "S")
    host.at(start + compute, host.run, host.cpu(vcpu), None, "S")
    return answer(host, start + latency, vcpu, device)


def answer(host, ms, vcpu="vcpu0", device="blk"):
    host.busy(device, ms, ms + 0.01)
    return host.at(ms, host.wake, host.cpu(device), vcpu).at(ms, host.run, host.cpu(vcpu), vcpu)


def started(*vcpus):
    host = Host()
    for vcpu in vcpus or ["vcpu0"]:
        host.at(0, host.run, host.cpu(vcpu), vcpu)
    return host


def reads(count, latency, compute=0):
    host = started()
    for number in range(count):
        read(host, 1 + number * (latency + 1), latency, compute=compute)
    return host.at(count * (latency + 1) + 1, host.run, 1, None, "S")


def saved_ms(host, *changes):
    report = run_json("report", "-", *(f"--what-if={change}" for change in changes),
                      input=str(host))
    return (report["focus"]["elapsed_ns"] - report["what_if"]["elapsed_ns"]) / 1e6


def test_one_request_is_enough():
    assert root_causes(reads(1, 2000))["blk"] == pytest.approx(2)


def test_a_faster_device_saves_only_what_computing_does_not_hide():
    host = reads(10, 40, compute=30)
    assert root_causes(host)["blk"] == pytest.approx(0.1)
    assert saved_ms(host, "blk=0.875") == pytest.approx(50, abs=1)
    assert saved_ms(host, "blk=0") == pytest.approx(100, abs=1)
    assert saved_ms(host, "cpu=0.5") == pytest.approx(5, abs=1)


def test_vcpus_that_wait_together_count_once():
    host = started("vcpu0", "vcpu1")
    for vcpu in ("vcpu0", "vcpu1"):
        read(host, 1 + host.cpu(vcpu), 100, vcpu)
    for number in range(1, 5):
        for vcpu in ("vcpu0", "vcpu1"):
            read(host, 1 + host.cpu(vcpu) + number * 110, 100, vcpu)
    assert root_causes(host)["blk"] == pytest.approx(0.505, abs=0.005)


def test_of_two_requests_issued_together_the_faster_limits_the_saving():
    host = started().busy("fast", 1, 1, by="vcpu0")
    read(host, 1, 50, device="slow", compute=0.1)
    answer(host, 21, device="fast").at(21.1, host.run, 1, None, "S")
    causes = root_causes(host)
    assert causes["slow"] == pytest.approx(0.05, abs=0.001) and "fast" not in causes
    assert saved_ms(host, "slow=0") == pytest.approx(30, abs=1)


def test_a_synchronous_device_is_followed_through_its_own_waits():
    host = started().busy("blk", 1, 2, by="vcpu0", then="D").busy("blk", 30, 31, then="D")
    answer(host.at(1, host.run, 1, None, "S"), 61)
    assert root_causes(host)["blk"] == pytest.approx(0.06)


def test_input_from_outside_is_no_answer():
    host = started().busy("main", 1, 2, by="vcpu0").busy("shell", 900, 902)
    host.at(1, host.run, 1, None, "S").busy("main", 901, 902, by="shell")
    causes = root_causes(host.busy("vcpu0", 901.5, 903, by="main"))
    assert "main" not in causes and causes["<guest idle>"] > 0.9


def test_a_sibling_is_not_blamed_for_waking_an_idle_vcpu():
    host = Host().busy("vcpu0", 0, 1000).busy("vcpu1", 0, 1).busy("vcpu1", 900, 901, by="vcpu0")
    assert set(root_causes(host)) == {"<guest idle>"}


def test_a_request_that_is_never_answered_is_not_idleness():
    host = reads(5, 10).busy("vcpu0", 100, 101).busy("blk", 100.5, 101, by="vcpu0")
    report = run_json("report", "-", input=str(host.emit(5000, "x", "tracing_mark_write: end")))
    assert [report["causes"][0][key] for key in ("kind", "name")] == ["unknown",
                                                                      "<unanswered request>"]


def test_without_wakeups_halts_are_unknown():
    trace = without("sched_wak", str(reads(5, 100)).encode())
    assert run_json("report", "-", input=trace)["causes"][0]["kind"] == "unknown"
    assert "sched_waking" in run("report", "-", input=trace).out


def test_lost_events_are_unknown():
    host = reads(3, 100)
    for cpu in (1, 2):
        host.at(190, lambda ms, cpu: host.lose(cpu).event(ms, cpu, "tracing_mark_write: x"), cpu)
    causes = run_json("report", "-", input=str(host))["causes"]
    assert sum(cause["ns"] for cause in causes if cause["kind"] == "unknown") >= 88e6


def test_one_held_up_vcpu_among_busy_ones_gets_its_share():
    host = started("vcpu0", "vcpu1")
    host.at(100, host.run, 2, "hog").at(900, host.run, 2, "vcpu1", "S")
    causes = run_json("report", "-", input=str(host.at(1000, host.run, 1, None, "S")))["causes"]
    assert root_causes(host)["hog"] == pytest.approx(0.8)
    assert next(c["ns"] for c in causes if c["name"] == "hog") == pytest.approx(4e8, rel=0.01)


def test_a_second_that_one_cpu_lost_is_not_given_to_the_other_vm():
    lines = text_of(OWN / "two-vms.txt.zst").splitlines(True)
    stamps = [re.search(rb"\[0*(\d+)\].*? (\d+\.\d+):", line) for line in lines]
    start = next(float(stamp[2]) for stamp in stamps if stamp) + 2
    for cpu in (b"0", b"1"):
        lost = [i for i, stamp in enumerate(stamps)
                if stamp and stamp[1] == cpu and start <= float(stamp[2]) < start + 1]
        kept = {**dict.fromkeys(lost, b""), lost[-1]: b"CPU:%s [9 EVENTS DROPPED]\n" % cpu}
        report = run_json("report", "-", input=b"".join(kept.get(i, line)
                                                        for i, line in enumerate(lines)))
        unknown = sum(cause["ns"] for cause in report["causes"] if cause["kind"] == "unknown")
        assert unknown / 1e9 == pytest.approx(1, abs=0.15)


def test_a_recording_of_a_sleep_is_about_the_vm_beside_it():
    path = DATA / "recordings" / "version-1" / "disk-ipi.ww"
    report = run_json("report", path, "--what-if", "virtio_blk=0")
    assert "device thread virtio_blk" in report["verdict"]
    assert report["what_if"] == run_json("report", path, "--what-if", "virtio_blk=0",
                                         "--focus", "vm344")["what_if"]


@pytest.mark.parametrize("burst", [4.9, 5.1])
def test_a_guest_that_computes_between_brief_halts_is_not_waiting(burst):
    first = run_json("report", DATA / "faults" / f"bursts-{burst}.txt")["causes"][0]
    assert first["kind"] == "cpu" and first["ns"] / 1e9 == pytest.approx(burst / 10, rel=0.05)


def test_the_csv_has_the_devices_time():
    rows = csv.DictReader(run("export", "--format", "csv", "--root-cause",
                              OWN / "disk-timer.dat").out.splitlines())
    assert sum(int(row["root_cause_ns"]) for row in rows if row["is_vcpu"] == "1"
               and row["root_cause_name"] == "virtio_blk") / 1e9 == near(5.05)


def test_a_flame_graph_of_a_vm():
    assert {stack.split(";")[0] for stack in folded(OWN / "disk-timer.dat", "--focus", "vm143")
            } == {"crosvm_vcpu0", "crosvm_vcpu1"}


@pytest.mark.parametrize("command", [["flame", "--folded"], ["export", "--format", "pprof"]])
def test_profiles_take_vcpu_names(command):
    trace = str(reads(3, 10)).replace("vcpu0", "core0")
    run(*command, "-", "--focus", "vm101", input=trace, status=1)
    run(*command, "-", "--focus", "vm101", "--vcpu-name", "core", input=trace)


def test_a_vmms_start_up_is_not_the_guests_idleness():
    host = Host().busy("qemu", 0, 1000)
    host.at(1, host.fork, host.cpu("qemu"), "CPU 0/KVM").at(1, host.run, 2, "CPU 0/KVM")
    host.at(2, host.run, 2, None, "S").busy("CPU 0/KVM", 900, 1000, by="qemu")
    first = run_json("report", "-", "--focus", "vm102", input=str(host))["causes"][0]
    assert (first["kind"], first["name"], first["ns"]) == ("stopped", "<VM start-up>", 898e6)


def test_a_halt_that_kvm_dates_after_its_switch_out_is_no_hold_up():
    host = started()
    for start in range(1, 500, 100):
        host.at(start, host.run, 1, None, "S").at(start + 99, host.timer_wakes, 1, "vcpu0")
        host.at(start + 99, host.run, 1, "vcpu0")
        host.emit(start + 99.07, "vcpu0", "kvm_vcpu_wakeup: wait time 99010000 ns, polling valid")
    assert set(root_causes(host)) == {"<guest idle>"}


def test_on_arm64_a_wfe_is_a_spin():
    host = started()
    for ms in range(1, 100):
        host.emit(ms, "vcpu0", "kvm_exit: TRAP: HSR_EC: 0x0001 (WFx), PC: 0xffff800008000000")
        host.emit(ms + 0.9, "vcpu0", "kvm_entry: PC: 0xffff800008000004")
    causes = run_json("report", "-", input=str(host.at(100, host.run, 1, None, "S")))["causes"]
    assert [cause["kind"] for cause in causes] == ["cpu"]


def test_on_arm64_a_traced_console_interrupt_does_not_hide_a_disks_untraced_ones():
    host = reads(10, 40).emit(41.005, "blk", "vgic_update_irq_pending: VCPU: 0, IRQ 33, level: 1")
    assert root_causes(host)["blk"] == pytest.approx(0.4, rel=0.01)


@pytest.mark.parametrize("command, cgroup, name", [
    ("qemu-system-x86_64 -name guest=db,,1,debug-threads=on -m 512", "/", "db,1"),
    ("qemu-system-x86_64 -name my web -m 512", "/", "my web"),
    ("/usr/bin/firecracker --id fc-7 --api-sock /run/s", "/", "fc-7"),
    ("qemu-kvm", r"/machine.slice/machine-qemu\x2d3\x2dmail\x2d1.scope/libvirt/vcpu0", "mail-1"),
    ("qemu-kvm", "/machine/qemu-3-mail.libvirt-qemu/vcpu0", "mail"),
    ("qemu-kvm -m 512", "/user.slice", "vm6")])
def test_a_vm_has_its_own_name_and_keeps_its_number(command, cgroup, name):
    strings = [record(1, text.encode()) for text in ("CPU 0/KVM", cgroup, command)]
    recording = HEADER + chunk(record(3, 0, 1, signed(-1), signed(0))) + chunk(
        *strings, event(42, 0, 7, signed(6), 1, 2, 1, 0, 3), switch(0, 0, 7), switch(9, 7, 0)) + END
    for who in (name, "vm6"):
        assert run_json("report", "-", "--focus", who, input=recording)["focus"]["name"] == name


def test_running_time_is_split_by_exits():
    host = started()
    for ms, text in ((1, "kvm_entry: vcpu 0"), (101, "kvm_exit: reason MSR_WRITE rip 0x1 info 0 0"),
                     (121, "kvm_entry: vcpu 0"), (171, "kvm_exit: reason HLT rip 0x1 info 0 0"),
                     (211, "kvm_vcpu_wakeup: poll time 37000000 ns, polling valid"),
                     (213, "kvm_entry: vcpu 0")):
        host.emit(ms, "vcpu0", text)
    lines = run("report", "-", input=str(host.at(263, host.run, 1, None, "S"))).out.splitlines()
    for time, what in (("0.20 s", "guest"), ("37.0 ms", "polling"), ("20.0 ms", "msr_write"),
                       ("5.00 ms", "hlt")):
        assert any(time in line and what in line.lower() for line in lines), (what, lines)


@pytest.mark.parametrize("seed", range(12))
def test_any_mangled_trace_still_sums_up(seed):
    """Lines go missing, and threads swap parts, so that every rule meets nonsense."""
    chance = random.Random(seed)
    name = chance.choice(["disk-stream8", "disk-and-hog", "poll-overlap", "disk-outlasts"])
    lines = text_of(OWN / f"{name}.txt.zst").splitlines(True)
    loss = chance.choice([0.01, 0.1, 0.5])
    trace = b"".join(b"CPU:1 [9 EVENTS DROPPED]\n" if chance.random() < 0.001 else line
                     for line in lines if chance.random() > loss or line.startswith(b"cpus"))
    if seed % 2:
        trace = without("kvm|hrtimer", trace)
    if seed % 3 == 0:
        trace = trace.replace(b"virtio_blk", b"crosvm_vcpu1")
    report = run_json("report", "-", "--what-if", "cpu=0.5", input=trace)
    elapsed = report["focus"]["elapsed_ns"]
    assert sum(cause["ns"] for cause in report["causes"]) == elapsed
    assert 0 < report["what_if"]["elapsed_ns"] <= elapsed * 1.5
    figures = metrics(trace, "--root-cause")
    assert all(0 <= seconds <= 3 * elapsed / 1e9 for seconds in figures.values())
