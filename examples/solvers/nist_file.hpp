// Reads a nonlinear regression problem of NIST's Statistical Reference Datasets.
#pragma once
#include <Eigen/Core>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

struct NistFile {
  std::array<std::vector<double>, 2> starts;
  std::vector<double> certified;
  std::vector<Eigen::Vector3d> observations;  ///< y, and one or two predictors

  NistFile(const std::filesystem::path& path, std::size_t parameters, std::size_t predictors) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot read " + path.string());
    std::size_t line_number = 0;
    const auto fail = [&](const std::string& why) {
      throw std::runtime_error(path.string() + ":" + std::to_string(line_number) + ": " + why);
    };
    const auto number = [&](const std::string& word) {
      double value = 0;
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
      if (error != std::errc() || end != word.data() + word.size() || !std::isfinite(value))
        fail("'" + word + "' is not a number");
      return value;
    };

    double announced = -1;
    bool in_data = false;
    for (std::string line; std::getline(file, line);) {
      ++line_number;
      std::istringstream stream(line);
      const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
      if (in_data && !words.empty()) {
        if (words.size() != 1 + predictors) fail("an observation needs " + std::to_string(1 + predictors) + " numbers");
        observations.emplace_back(number(words[0]), number(words[1]), predictors > 1 ? number(words[2]) : 0);
      } else if (words.size() == 6 && words[0] == "b" + std::to_string(certified.size() + 1) && words[1] == "=") {
        starts[0].push_back(number(words[2])), starts[1].push_back(number(words[3]));
        certified.push_back(number(words[4]));
      } else if (words.size() == 4 && words[2] == "Observations:") {
        announced = number(words[3]);
      } else if (words.size() > 1 && words[0] == "Data:" && words[1] == "y") {
        in_data = true;
      }
    }
    if (certified.size() != parameters)
      fail("expected " + std::to_string(parameters) + " lines of the form 'b1 = ...'");
    if (announced != static_cast<double>(observations.size()) || observations.empty())
      fail("the lines after 'Data: y x' do not match 'Number of Observations:'");
  }
};
