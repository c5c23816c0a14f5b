#include "served_model.h"

#include <algorithm>
#include <stdexcept>

#include "elements.h"

namespace cli {
namespace {

/// It is part of a URL.
std::string name_for(const Options& options) {
  const auto needs_escape = [](char c) {
    constexpr std::string_view kPlain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return kPlain.find(c) == std::string_view::npos;
  };
  std::string name = options.serve.name;
  if (std::ranges::any_of(name, needs_escape))
    throw std::invalid_argument("--name may have only ASCII letters, digits, '.', '_' and '-'");
  if (name.empty()) name = std::filesystem::path(options.model).stem();
  std::ranges::replace_if(name, needs_escape, '_');
  return name;
}

void require_open_rows(const std::vector<lt::Spec>& specs) {
  for (const lt::Spec& spec : specs) {
    if (!spec.shape.empty() && !spec.shape[0].is_constant()) continue;
    throw std::invalid_argument(
        "--max-batch needs an open first size in every input and result, but '" + spec.name +
        "' has the shape " + to_string(spec.shape));
  }
}

std::size_t bytes_of(const Arrays& arrays) {
  std::size_t bytes = 0;
  for (const Array& array : arrays) bytes += array.bytes.size();
  return bytes;
}

/// The first size of all the inputs. 0 if they have none in common, and so cannot join a batch.
std::int64_t rows_of(const Arrays& inputs) {
  const auto rows = [](const Array& input) { return input.sizes.empty() ? 0 : input.sizes[0]; };
  const auto differs = [&](const Array& input) { return rows(input) != rows(inputs[0]); };
  return inputs.empty() || std::ranges::any_of(inputs, differs) ? 0 : rows(inputs[0]);
}

bool have_like_rows(const Array& a, const Array& b) {
  return std::ranges::equal(std::span(a.sizes).subspan(1), std::span(b.sizes).subspan(1));
}

Arrays joined(std::span<const Arrays* const> requests) {
  Arrays all = *requests[0];
  for (const Arrays* request : requests.subspan(1)) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Array& part = (*request)[i];
      all[i].sizes[0] += part.sizes[0];
      all[i].bytes.insert(all[i].bytes.end(), part.bytes.begin(), part.bytes.end());
    }
  }
  return all;
}

bool is_about_inputs(lt::ErrorKind kind) {
  using enum lt::ErrorKind;
  return kind == shape || kind == index || kind == value || kind == bound || kind == argument;
}

}  // namespace

ServedModel::ServedModel(const Options& options)
    : options_(options.serve),
      session_(options.model, options),
      metadata_{name_for(options), session_.model().inputs(), session_.results()},
      queue_({bytes_of, [this] { return begin_batch(); },
              [this](std::span<const Arrays* const> requests) { return run_batch(requests); }},
             options_.max_queue_bytes, counters_) {
  if (options_.max_batch > 1) {
    require_open_rows(metadata_.inputs);
    require_open_rows(metadata_.results);
  }
  // The first call adds a packed copy of the weights.
  lt::set_memory_limit((2 * lt::metrics().live_bytes) + options_.max_work_bytes);
}

Arrays ServedModel::infer(Arrays inputs) {
  if (bytes_of(inputs) > options_.max_queue_bytes) {
    throw serve::Refusal(413, "too_large",
                         "the inputs have more than the " +
                             std::to_string(options_.max_queue_bytes) +
                             " bytes that the queue holds");
  }
  std::vector<Arrays> items;
  items.push_back(std::move(inputs));
  try {
    return std::move(queue_.submit(std::move(items)).get()[0]);
  } catch (const lt::Error& error) {
    // It has run alone, so to try again would not help.
    if (error.kind() == lt::ErrorKind::memory)
      throw serve::Refusal(413, "too_large",
                           "the request needs too much memory: " + without_line(error));
    throw serve::Refusal(is_about_inputs(error.kind()) ? 400 : 500, "failed", without_line(error));
  }
}

ServedModel::Queue::Filler ServedModel::begin_batch() const {
  return [room = options_.max_batch,
          first = static_cast<const Arrays*>(nullptr)](const Arrays& next) mutable {
    const std::int64_t rows = rows_of(next);
    if (first == nullptr) {
      first = &next;
    } else if (rows == 0 || rows > room || !std::ranges::equal(*first, next, have_like_rows)) {
      return false;
    }
    room = rows == 0 ? 0 : room - rows;
    return true;
  };
}

std::vector<Arrays> ServedModel::run_batch(std::span<const Arrays* const> requests) const {
  std::vector<Arrays> answers(requests.size());
  if (requests.size() == 1) {
    answers[0] = run(*requests[0]);
    return answers;
  }
  const Arrays inputs = joined(requests);
  for (const Array& result : run(inputs)) {
    // The queue then runs each request alone.
    if (result.sizes.empty() || result.sizes[0] != rows_of(inputs))
      throw std::runtime_error("a result does not have a row for each of the inputs'");
    const std::int64_t row_bytes = std::ssize(result.bytes) / result.sizes[0];
    auto next = result.bytes.begin();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      Array& part = answers[i].emplace_back(Array{result.dtype, result.sizes, {}});
      part.sizes[0] = rows_of(*requests[i]);
      part.bytes.assign(next, next + (part.sizes[0] * row_bytes));
      next += std::ssize(part.bytes);
    }
  }
  return answers;
}

Arrays ServedModel::run(const Arrays& inputs) const {
  std::vector<lt::Tensor> tensors(inputs.size());
  std::ranges::transform(inputs, tensors.begin(), tensor_over);
  Arrays results;
  std::size_t bytes = 0;
  for (const lt::Tensor& result : session_.run(tensors)) {
    bytes += result.numel() * lt::size_of(result.dtype());
    if (bytes > options_.max_result_bytes) {
      throw serve::Refusal(
          413, "too_large",
          "the results have more than " + std::to_string(options_.max_result_bytes) + " bytes");
    }
    results.push_back(array_of(result));
  }
  return results;
}

}  // namespace cli
