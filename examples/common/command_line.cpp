#include "common/command_line.h"

#include <CLI/CLI.hpp>

#include <map>
#include <stdexcept>

namespace common {

struct CommandLine::Parser {
  CLI::App app;
  std::string heading;
  std::map<std::string, std::string> expected;  ///< What each option's value must be, by name.
  std::vector<std::string>* positionals = nullptr;
  std::string dash_hint;

  std::invalid_argument wrong_value(const std::string& name, const std::string& value) const {
    return std::invalid_argument(name + " needs " + expected.at(name) + ", but got " +
                                 (value.empty() ? "nothing" : "'" + value + "'"));
  }

  std::invalid_argument unknown_option(const std::string& argument) const {
    return std::invalid_argument("unknown option " + argument +
                                 (positionals == nullptr ? "" : "; put " + dash_hint));
  }

  /// Rejects the mistakes that CLI11 would misread. It would give `--seed=`, which an unset shell
  /// variable leaves, the next argument for a value, and would split "-hello" into -h and -ello.
  void reject_misleading(std::span<const std::string> arguments) const {
    for (auto at = arguments.begin(); at != arguments.end() && *at != "--"; ++at) {
      if (at->starts_with("-h") && *at != "-h") throw unknown_option(*at);
      const std::string name = at->substr(0, at->find('='));
      if (!expected.contains(name)) continue;
      if (*at == name + '=') throw wrong_value(name, "");
      if (*at == name) ++at;  // Skips the value, which may look like an option.
      if (at == arguments.end()) throw wrong_value(name, "");
    }
  }
};

CommandLine::CommandLine(const std::string& synopsis, const std::string& description, bool& help)
    : parser_(std::make_unique<Parser>()) {
  parser_->heading = "Usage: " + synopsis + "\n\n" + description + '\n';
  // CLI11 would split a positional argument such as "[a, b]" into a list. It leaves extra
  // arguments intact, so `parse` takes the positional ones from those.
  parser_->app.allow_extras();
  parser_->app.set_help_flag();  // Removes the built-in flag, which reports by an exception.
  flag("-h,--help", "print this text", [&help] { help = true; });
}

CommandLine::CommandLine(CommandLine&& other) noexcept = default;
CommandLine::~CommandLine() = default;

void CommandLine::flag(const std::string& name, const std::string& help,
                       const std::function<void()>& action) {
  CLI::Option* added = parser_->app.add_flag(name, help)->trigger_on_parse();
  added->each([added, action](const std::string& value) {
    // CLI11 passes "true" for a flag that has no value.
    if (value != "true") {
      throw std::invalid_argument(added->get_name() + " takes no value, but got '" + value + "'");
    }
    action();
  });
}

void CommandLine::option(const std::string& syntax, const std::string& expected,
                         const std::string& help,
                         const std::function<bool(const std::string&)>& store) {
  const std::string name = syntax.substr(0, syntax.find(' '));
  parser_->expected[name] = expected;
  parser_->app.add_option(name)
      ->type_name(syntax.substr(name.size() + 1))
      ->description(help)
      ->trigger_on_parse()
      ->each([parser = parser_.get(), name, store](const std::string& value) {
        if (!store(value)) throw parser->wrong_value(name, value);
      });
}

void CommandLine::positionals(std::vector<std::string>& target, const std::string& noun) {
  parser_->positionals = &target;
  parser_->dash_hint = "-- before " + noun + " that starts with a dash";
}

void CommandLine::parse(std::span<const std::string> arguments) {
  parser_->reject_misleading(arguments);
  try {
    parser_->app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }

  // The extra arguments are, in their order, the positional ones, unknown options and `--`.
  bool options_ended = false;
  for (const std::string& extra : parser_->app.remaining()) {
    if (parser_->positionals == nullptr) throw parser_->unknown_option(extra);
    if (options_ended || !extra.starts_with('-')) {
      parser_->positionals->push_back(extra);
    } else if (extra == "--") {
      options_ended = true;
    } else {
      throw parser_->unknown_option(extra);
    }
  }
}

std::string CommandLine::usage() const {
  CLI::Formatter formatter;
  formatter.column_width(24);
  return parser_->heading + formatter.make_groups(&parser_->app, CLI::AppFormatMode::Normal) +
         (parser_->positionals == nullptr ? "" : "\nPut " + parser_->dash_hint + ".\n");
}

}  // namespace common
