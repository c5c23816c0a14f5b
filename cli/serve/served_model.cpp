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

/// Requires that the first size of each input and result is the number of rows, and that no other
/// is. Otherwise the rows of a batch's results would not be those of its requests.
void require_rows_first(const ModelMetadata& model) {
  const auto is_rows = [&](const lt::Dim& size) {
    return !size.is_constant() && std::ranges::any_of(model.inputs, [&](const lt::Spec& input) {
      const lt::Dim difference = input.shape.empty() ? size : size - input.shape[0];
      return difference.is_constant() && difference.value() == 0;
    });
  };
  for (const auto* specs : {&model.inputs, &model.results}) {
    for (const auto& [dtype, shape, name] : *specs) {
      if (!shape.empty() && is_rows(shape[0]) && std::ranges::count_if(shape, is_rows) == 1)
        continue;
      throw std::invalid_argument(
          "--max-batch needs the batch as the first size of every input and result, open and "
          "nowhere else, but '" +
          name + "' has the shape " + to_string(shape));
    }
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

Arrays joined(std::span<const Inference* const> requests) {
  Arrays all = requests[0]->inputs;
  for (const Inference* request : requests.subspan(1)) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Array& part = request->inputs[i];
      all[i].sizes[0] += part.sizes[0];
      all[i].bytes.insert(all[i].bytes.end(), part.bytes.begin(), part.bytes.end());
    }
  }
  return all;
}

/// About the most that the outputs take in an answer.
std::size_t answer_bytes(const Inference& request, const std::vector<lt::Tensor>& results) {
  std::size_t bytes = 0;
  for (const auto& [result, is_binary] : request.outputs) {
    constexpr std::size_t kTextPerByte = 4;
    bytes += results[result].numel() * lt::size_of(results[result].dtype()) *
             (is_binary ? 1 : kTextPerByte);
  }
  return bytes;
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
      queue_({[](const Inference& request) { return bytes_of(request.inputs); },
              [this] { return begin_batch(); }, std::bind_front(&ServedModel::run_batch, this)},
             options_.max_queue_bytes, counters_) {
  if (options_.max_batch > 1) require_rows_first(metadata_);
  // The first call adds a packed copy of the weights.
  lt::set_memory_limit((2 * lt::metrics().live_bytes) + options_.max_work_bytes);
}

serve::Reply ServedModel::answer(Inference request) {
  if (bytes_of(request.inputs) > options_.max_queue_bytes) {
    throw serve::Refusal(413, "too_large",
                         "the inputs have more than the " +
                             std::to_string(options_.max_queue_bytes) +
                             " bytes that the queue holds");
  }
  const Inference asked{request.id, {}, request.outputs};
  std::vector<Inference> items;
  items.push_back(std::move(request));
  try {
    return inference_reply(asked, *queue_.submit(std::move(items)).get()[0], metadata_);
  } catch (const lt::Error& error) {
    // It has run alone, so to try again would not help.
    if (error.kind() == lt::ErrorKind::memory)
      throw serve::Refusal(413, "too_large",
                           "the request needs too much memory: " + without_line(error));
    if (error.kind() == lt::ErrorKind::cancelled)
      throw serve::Refusal(
          504, "too_slow",
          "the model has not finished within " + std::to_string(options_.max_call_seconds) + " s");
    throw serve::Refusal(is_about_inputs(error.kind()) ? 400 : 500, "failed", without_line(error));
  }
}

ServedModel::Queue::Filler ServedModel::begin_batch() const {
  return [room = options_.max_batch,
          first = static_cast<const Arrays*>(nullptr)](const Inference& next) mutable {
    const std::int64_t rows = rows_of(next.inputs);
    if (first == nullptr) {
      first = &next.inputs;
    } else if (rows == 0 || rows > room ||
               !std::ranges::equal(*first, next.inputs, have_like_rows)) {
      return false;
    }
    room = rows == 0 ? 0 : room - rows;
    return true;
  };
}

std::vector<ServedModel::Results> ServedModel::run_batch(
    std::span<const Inference* const> requests) {
  // The model must not run far ahead of the threads that write its results out.
  for (std::size_t held = 0; (held = unanswered_bytes_) > options_.max_result_bytes;)
    unanswered_bytes_.wait(held);
  const bool is_joined = requests.size() > 1;
  const Arrays inputs = is_joined ? joined(requests) : Arrays();
  const std::vector<lt::Tensor> results = run(is_joined ? inputs : requests[0]->inputs);

  std::vector<Results> answers;
  std::int64_t first_row = 0;
  for (const Inference* request : requests) {
    const std::int64_t rows = rows_of(request->inputs);
    std::vector<lt::Tensor> own = results;
    for (lt::Tensor& result : own) {
      if (!is_joined) break;
      // The queue then runs each request alone.
      if (result.rank() == 0 || result.size(0) != rows_of(inputs))
        throw std::runtime_error("a result does not have a row for each of the inputs'");
      result = result.narrow(0, first_row, rows);
    }
    first_row += rows;
    if (answer_bytes(*request, own) > options_.max_result_bytes) {
      throw serve::Refusal(413, "too_large",
                           "the outputs have more than " +
                               std::to_string(options_.max_result_bytes) +
                               " bytes, where JSON counts four times as much as binary");
    }
    Arrays arrays(own.size());
    for (const Inference::Output& output : request->outputs)
      arrays[output.result] = array_of(own[output.result]);
    answers.push_back(counted(std::move(arrays)));
  }
  return answers;
}

std::vector<lt::Tensor> ServedModel::run(const Arrays& inputs) const {
  std::vector<lt::Tensor> tensors(inputs.size());
  std::ranges::transform(inputs, tensors.begin(), tensor_over);
  std::stop_source deadline;
  std::promise<void> finished;
  const std::jthread timer([&, end = finished.get_future()] {
    if (end.wait_for(std::chrono::seconds(options_.max_call_seconds)) ==
        std::future_status::timeout)
      deadline.request_stop();
  });
  const std::promise<void> ends_timer = std::move(finished);  // When it is destroyed.
  return session_.run(tensors, deadline.get_token());
}

ServedModel::Results ServedModel::counted(Arrays results) {
  auto owned = std::make_unique<Arrays>(std::move(results));
  unanswered_bytes_ += bytes_of(*owned);
  return {owned.release(), [this](const Arrays* done) {
            unanswered_bytes_ -= bytes_of(*done);
            unanswered_bytes_.notify_one();
            delete done;
          }};
}

}  // namespace cli
