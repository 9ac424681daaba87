package dev.cordon.sandbox.microvm.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * QEMU, and the machine that it is asked for.
 *
 * @param kvm KVM's device, or null to emulate
 * @param trialTime how long the first machine on KVM may take to come up
 */
public record Qemu(Path program, @Nullable Path kvm, Duration trialTime) {
  private static final Path INSTALLED = Path.of("/usr/bin/qemu-system-x86_64");
  private static final Duration TRIAL_TIME = Duration.ofSeconds(10);

  public static final Qemu ON_KVM = new Qemu(INSTALLED, Path.of("/dev/kvm"), TRIAL_TIME);
  public static final Qemu EMULATING = new Qemu(INSTALLED, null, TRIAL_TIME);

  private static final Pattern VERSION = Pattern.compile("QEMU emulator version ([0-9.]+).*");
  private static final String INSTALL =
      "Run \"apt install --no-install-recommends qemu-system-x86 e2fsprogs\".";

  // No option takes a name from outside. The paths and descriptors are those of the jail.
  private static final String MACHINE =
      """
      -M microvm,rtc=on,pcie=off,usb=off -cpu max,vmx=off,svm=off,la57=off
      -nodefaults -no-user-config -nic none -display none -no-reboot
      -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny
      -kernel /boot/kernel -initrd /boot/initramfs -global virtio-mmio.force-legacy=false
      -add-fd fd=4,set=2 -chardev file,id=console,path=/dev/fdset/2,append=on
      -serial chardev:console
      -chardev stdio,id=channel,signal=off -device virtio-serial-device,max_ports=2
      -device virtserialport,chardev=channel,name=channel
      -fsdev local,id=share,path=/share,readonly=on,security_model=none,multidevs=remap
      -device virtio-9p-device,fsdev=share,mount_tag=share
      -add-fd fd=3,set=1
      -blockdev driver=file,node-name=disk,filename=/dev/fdset/1,locking=off,cache.no-flush=on
      -device virtio-blk-device,drive=disk,werror=report
      """;

  /** Checks that the programs are there, and does not touch KVM. */
  public String version() {
    Host.requireLinux();
    if (Stream.of("/usr/sbin", "/sbin", "/usr/bin")
        .noneMatch(folder -> Files.isExecutable(Path.of(folder, "mkfs.ext4")))) {
      throw Host.unavailable("mkfs.ext4, which makes each machine's disk, is missing. " + INSTALL);
    }
    try {
      Child child = new Child(new ProcessBuilder(program.toString(), "--version"));
      Matcher said = VERSION.matcher(child.line(Duration.ofSeconds(20)).orElse(""));
      child.process.toHandle().destroyForcibly();
      if (!said.matches()) {
        throw Host.unavailable(
            program + " names no version, and says " + child.quotedLastWords() + ". " + INSTALL);
      }
      return said.group(1);
    } catch (IOException e) {
      throw Host.unavailable("QEMU is not at " + program + ". " + INSTALL);
    }
  }

  List<String> command(long mebibytes, int cores) throws IOException {
    List<String> command = new ArrayList<>(List.of(program.toString()));
    command.addAll(List.of(MACHINE.strip().split("\\s+")));
    command.addAll(List.of("-m", mebibytes + "M", "-smp", Integer.toString(cores)));
    command.addAll(List.of("-accel", kvm == null ? "tcg,tb-size=128" : "kvm"));
    String kernel = "console=ttyS0 loglevel=3 panic=-1 reboot=t pci=off cryptomgr.notests";
    command.addAll(List.of("-append", kvm == null ? kernel + emulatedClock() : kernel));
    return command;
  }

  /**
   * The kernel cannot time the emulated clock, which ticks as the host's does, and hangs trying.
   */
  private static String emulatedClock() throws IOException {
    Matcher speed =
        Pattern.compile("bogomips\\s*: ([0-9.]+)")
            .matcher(Files.readString(Path.of("/proc/cpuinfo")));
    if (!speed.find()) {
      throw new IOException("/proc/cpuinfo does not give the clock's speed");
    }
    long kilohertz = Math.round(Double.parseDouble(speed.group(1)) * 500);
    return " tsc_early_khz=" + kilohertz + " tsc=reliable no_timer_check mitigations=off";
  }
}
