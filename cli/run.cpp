#include <iostream>
#include <stdexcept>

#include "session.h"

namespace cli {

int run(const Options& options) {
  const std::string& path = options.output;
  if (!path.empty() && !path.ends_with(".npy") && !path.ends_with(".npz") &&
      !path.ends_with(".safetensors"))
    throw std::invalid_argument("--output must end in .safetensors, .npz or .npy, but got '" +
                                path + "'");
  const Session session(options.model, options);
  const std::vector<lt::Spec> specs = session.model().inputs();
  const std::vector<std::string>& names = session.result_names();
  if (path.ends_with(".npy") && names.size() != 1)
    throw std::invalid_argument("an .npy file holds one tensor, but the model has " +
                                std::to_string(names.size()) +
                                " results: save them as .npz or .safetensors");
  const std::vector<lt::Tensor> inputs = load_inputs(options.inputs, specs);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!inputs[i].defined())
      throw std::invalid_argument("no file gives the input '" + specs[i].name + "', which is " +
                                  std::string(to_string(specs[i].dtype)) +
                                  to_string(specs[i].shape));
  }

  const std::vector<lt::Tensor> results = session.run(inputs);
  lt::NamedTensors named;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!names[i].empty()) named.set(names[i], results[i]);
    if (path.empty()) std::cout << names[i] << ": " << results[i] << '\n';
  }
  if (path.ends_with(".npy")) lt::save_npy(path, results[0]);
  if (path.ends_with(".npz")) lt::save_npz(path, named);
  if (path.ends_with(".safetensors")) lt::save(path, named);
  return 0;
}

}  // namespace cli
