/* A plugin for qemu-arm: at each getppid call, it prints how many instructions have run.
 * Debian ships no header for plugins, so the few functions are declared here. */
#include <stdint.h>
#include <stdio.h>

enum { ARM_GETPPID = 64 };
size_t qemu_plugin_tb_n_insns(const void *block);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void *callback, int flags, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void *callback);

int qemu_plugin_version = PLUGIN_VERSION;
static unsigned long long instructions;

static void executed(unsigned cpu, void *length) { instructions += (size_t)length; }

static void translated(uint64_t id, void *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, executed, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void called(uint64_t id, unsigned cpu, int64_t number) {
  if (number == ARM_GETPPID) dprintf(1, "%llu\n", instructions);
}

int qemu_plugin_install(uint64_t id) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_vcpu_syscall_cb(id, called);
  return 0;
}
