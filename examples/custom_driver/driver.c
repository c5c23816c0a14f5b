// What lt sees of the device: its abilities and the table of functions.

#include <lt/driver.h>
#include <string.h>

#include "arena.h"
#include "kernel.h"
#include "message.h"

static lt_result count_devices(int32_t* count, lt_message* why) {
  (void)why;
  *count = 1;
  return LT_OK;
}

static lt_result open_device(int32_t index, lt_device** device, lt_abilities* abilities,
                             lt_message* why) {
  (void)index;
  *device = arena_open();
  if (*device == NULL) return fail(why, LT_OUT_OF_MEMORY, "there is no room for the arena");
  strcpy(abilities->description, "An interpreter with 32-bit words");
  abilities->types = (1U << LT_F32) | (1U << LT_I32);
  abilities->index_bits = 32;
  return LT_OK;
}

static bool takes(lt_device* device, const lt_operation* operation, lt_message* why_not) {
  (void)device;
  if (operation->primitive != LT_NONE) return operation->primitive == LT_MATMUL;
  if (operation->opcode == LT_OP_LOAD) {
    strcpy(why_not->text, "its addresses cannot depend on data");
    return false;
  }
  // A later lt may ask about opcodes that this driver has never heard of.
  return operation->opcode >= LT_OP_CONSTANT && operation->opcode <= LT_OP_REDUCE_MAX;
}

static lt_result compile_loop(lt_device* device, const lt_loop_program* program, lt_kernel** kernel,
                              lt_message* why) {
  (void)device;
  *kernel = loop_kernel(program);
  return *kernel != NULL ? LT_OK : fail(why, LT_OUT_OF_MEMORY, "there is no room for a kernel");
}

static lt_result compile_primitive(lt_device* device, const lt_primitive* primitive,
                                   lt_kernel** kernel, lt_message* why) {
  (void)device;
  *kernel = matmul_kernel(primitive);
  return *kernel != NULL ? LT_OK : fail(why, LT_OUT_OF_MEMORY, "there is no room for a kernel");
}

static void discard(lt_device* device, lt_kernel* kernel) {
  (void)device;
  kernel->destroy(kernel);
}

static lt_result launch_kernel(lt_device* device, lt_kernel* kernel, const lt_launch* launch,
                               lt_message* why) {
  (void)device;
  return kernel->run(kernel, launch, why);
}

// Every call finishes its work before it returns, so there is never anything to wait for.
static lt_result synchronize(lt_device* device, lt_message* why) {
  (void)device;
  (void)why;
  return LT_OK;
}

const lt_driver* lt_get_driver(void) {
  static const lt_driver table = {
      .struct_size = LT_STRUCT_SIZE(lt_driver, synchronize),
      .major = LT_DRIVER_MAJOR,
      .minor = LT_DRIVER_MINOR,
      .name = "sample",
      .count_devices = count_devices,
      .open = open_device,
      .takes = takes,
      .allocate = arena_allocate,
      .release = arena_release,
      .upload = arena_upload,
      .download = arena_download,
      .copy = arena_copy,
      .compile_loop = compile_loop,
      .compile_primitive = compile_primitive,
      .discard = discard,
      .launch = launch_kernel,
      .synchronize = synchronize,
  };
  return &table;
}
