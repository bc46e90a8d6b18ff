/* A plugin for qemu-user that prints how many instructions the guest ran. Debian has no header for plugins, so the
   functions that this uses are declared here. */

#include <stdint.h>
#include <stdio.h>

struct block;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const struct block *);

/* That of qemu 7. */
int qemu_plugin_version = 1;

static unsigned long long count;

static void run(unsigned processor, void *length) { count += (uintptr_t)length; }

static void translate(uint64_t plugin, struct block *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, run, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t plugin, void *data) { dprintf(1, "%llu\n", count); }

int qemu_plugin_install(uint64_t plugin, const void *information, int argument_count, char **arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, translate);
  qemu_plugin_register_atexit_cb(plugin, report, NULL);
  return 0;
}
