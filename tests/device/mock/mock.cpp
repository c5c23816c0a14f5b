#include "device/mock/mock.h"

#include <cstdio>

/// The build gives the sample driver's entry point this name.
extern "C" const lt_driver* lt_get_sample_driver();

namespace lt::test {
namespace {

const lt_driver& sample() { return *lt_get_sample_driver(); }
MockState& state() { return *lt_mock_state(); }

template <class Action>
lt_result unless_failing(MockCall& call, lt_message* why, const Action& action) {
  if (call.count++ != call.failing) return action();
  std::snprintf(why->text, sizeof why->text, "%s", mock_complaint);
  return call.result;
}

lt_result counting(std::atomic<std::int64_t>& live, lt_result result) {
  if (result == LT_OK) ++live;
  return result;
}

lt_result count_devices(std::int32_t* count, lt_message* why) {
  return unless_failing(state().count_devices, why, [&] {
    *count = state().devices;
    if (*count == 0) std::snprintf(why->text, sizeof why->text, "the mock is unplugged");
    return LT_OK;
  });
}

lt_result open(std::int32_t index, lt_device** device, lt_abilities* abilities, lt_message* why) {
  return unless_failing(state().open, why,
                        [&] { return sample().open(index, device, abilities, why); });
}

bool takes(lt_device* device, const lt_operation* operation, lt_message* why_not) {
  const bool declined =
      operation->opcode != LT_NONE && ((state().declined_opcodes >> operation->opcode) & 1U) != 0;
  return !declined && sample().takes(device, operation, why_not);
}

lt_result allocate(lt_device* device, std::size_t bytes, lt_buffer** buffer, lt_message* why) {
  return unless_failing(state().allocate, why, [&] {
    return counting(state().live_buffers, sample().allocate(device, bytes, buffer, why));
  });
}

void release(lt_device* device, lt_buffer* buffer) {
  --state().live_buffers;
  sample().release(device, buffer);
}

lt_result upload(lt_device* device, lt_buffer* to, const void* from, std::size_t bytes,
                 lt_message* why) {
  state().uploaded_bytes += bytes;
  return unless_failing(state().upload, why,
                        [&] { return sample().upload(device, to, from, bytes, why); });
}

lt_result download(lt_device* device, void* to, lt_buffer* from, std::size_t offset,
                   std::size_t bytes, lt_message* why) {
  return unless_failing(state().download, why,
                        [&] { return sample().download(device, to, from, offset, bytes, why); });
}

lt_result compile_loop(lt_device* device, const lt_loop_program* program, lt_kernel** kernel,
                       lt_message* why) {
  for (std::int32_t i = 0; i < program->instruction_count; ++i) {
    if (((state().declined_opcodes >> program->instructions[i].opcode) & 1U) == 0) continue;
    std::snprintf(why->text, sizeof why->text, "the mock was given an opcode that it declined");
    return LT_FAILED;
  }
  return unless_failing(state().compile, why, [&] {
    return counting(state().live_kernels, sample().compile_loop(device, program, kernel, why));
  });
}

lt_result compile_primitive(lt_device* device, const lt_primitive* primitive, lt_kernel** kernel,
                            lt_message* why) {
  return unless_failing(state().compile, why, [&] {
    return counting(state().live_kernels,
                    sample().compile_primitive(device, primitive, kernel, why));
  });
}

void discard(lt_device* device, lt_kernel* kernel) {
  --state().live_kernels;
  sample().discard(device, kernel);
}

lt_result launch(lt_device* device, lt_kernel* kernel, const lt_launch* launch, lt_message* why) {
  return unless_failing(state().launch, why,
                        [&] { return sample().launch(device, kernel, launch, why); });
}

lt_result synchronize(lt_device* device, lt_message* why) {
  return unless_failing(state().synchronize, why,
                        [&] { return sample().synchronize(device, why); });
}

lt_driver wrapped_table() {
  lt_driver table = sample();
  table.count_devices = count_devices;
  table.open = open;
  table.takes = takes;
  table.allocate = allocate;
  table.release = release;
  table.upload = upload;
  table.download = download;
  table.compile_loop = compile_loop;
  table.compile_primitive = compile_primitive;
  table.discard = discard;
  table.launch = launch;
  table.synchronize = synchronize;
  return table;
}

}  // namespace
}  // namespace lt::test

lt::test::MockState* lt_mock_state() {
  static auto* const state = [] {
    static lt::test::MockState only;
    only.table = lt::test::wrapped_table();
    return &only;
  }();
  return state;
}

const lt_driver* lt_get_driver() { return &lt_mock_state()->table; }
