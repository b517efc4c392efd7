// A QEMU plug-in that counts guest instructions, and prints the total at each system call on MARK.
// Debian ships no qemu-plugin.h, so these declare version 1 of the interface, as in QEMU 7.2.
#include <inttypes.h>
#include <stdio.h>

int qemu_plugin_version = 1;
size_t qemu_plugin_tb_n_insns(const void *block);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *counter, uint64_t amount);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void *callback);
enum { INLINE_ADD_U64 };

static uint64_t total;  // not atomic: the guest has one thread

static void translated(uint64_t id, void *block) {
  qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64, &total, qemu_plugin_tb_n_insns(block));
}

static void called(uint64_t id, unsigned cpu, int64_t number, uint64_t first_argument) {
  if (first_argument == MARK) dprintf(1, "%" PRIu64 "\n", total);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_vcpu_syscall_cb(id, called);
  return 0;
}
