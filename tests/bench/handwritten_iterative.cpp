#include "handwritten_iterative.hpp"

#include <hdf5.h>

#include <Eigen/Dense>
#include <algorithm>
#include <array>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Eigen::Index;

/// Each vertex's sources, in a row.
struct Graph {
  std::vector<int> first, sources, out_degree;
};

Graph read_graph(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::pair<int, int>> edges;
  int vertices = 0;
  for (int source = 0, target = 0; file >> source >> target; vertices = std::max({vertices, source + 1, target + 1}))
    edges.emplace_back(target, source);
  if (edges.empty()) throw std::runtime_error("cannot read " + path);
  std::ranges::sort(edges);
  Graph graph{std::vector<int>(vertices + 1), {}, std::vector<int>(vertices)};
  for (const auto& [target, source] : edges) {
    ++graph.first[target + 1];
    ++graph.out_degree[source];
    graph.sources.push_back(source);
  }
  std::partial_sum(graph.first.begin(), graph.first.end(), graph.first.begin());
  return graph;
}

Matrix read_matrix(const std::string& path, const char* name) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
  std::array<hsize_t, 2> shape{1, 1};
  H5Sget_simple_extent_dims(H5Dget_space(dataset), shape.data(), nullptr);
  Matrix matrix(shape[0], shape[1]);
  if (H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, matrix.data()) < 0)
    throw std::runtime_error("cannot read " + path);
  H5Dclose(dataset);
  H5Fclose(file);
  return matrix;
}

double pagerank(const Graph& g) {
  const auto n = static_cast<int>(g.out_degree.size());
  std::vector<double> rank(n, 1.0), share(n);
  for (int round = 0; round < 10; ++round) {
#pragma omp parallel for
    for (int v = 0; v < n; ++v) share[v] = rank[v] / std::max(1, g.out_degree[v]);
#pragma omp parallel for schedule(dynamic, 1024)
    for (int v = 0; v < n; ++v) {
      double sum = 0;
      for (int e = g.first[v]; e < g.first[v + 1]; ++e) sum += share[g.sources[e]];
      rank[v] = 0.15 + 0.85 * sum;
    }
  }
  return *std::max_element(rank.begin(), rank.end());
}

double kmeans(const Matrix& x) {
  Matrix centres = x.topRows(32);
  for (int round = 0; round < 10; ++round) {
    Matrix sums = Matrix::Zero(32, 33);
    const Eigen::RowVectorXd half_norms = centres.rowwise().squaredNorm().transpose() / 2;
#pragma omp parallel
    {
      Matrix mine = Matrix::Zero(32, 33), dots;
#pragma omp for
      for (Index start = 0; start < x.rows(); start += 256) {
        const auto block = x.middleRows(start, std::min<Index>(256, x.rows() - start));
        dots.noalias() = block * centres.transpose();
        dots.rowwise() -= half_norms;
        for (int r = 0; r < block.rows(); ++r) {
          const double top = dots.row(r).maxCoeff();
          const auto best = std::find(&dots(r, 0), &dots(r, 0) + 32, top) - &dots(r, 0);
          mine.row(best).head<32>() += block.row(r), mine(best, 32) += 1;
        }
      }
#pragma omp critical
      sums += mine;
    }
    centres = sums.leftCols(32).array().colwise() / sums.col(32).array().max(1);
  }
  return centres.norm();
}

// Twenty loss-and-gradient passes: the least work that twenty L-BFGS steps can take.
double logreg(const Matrix& x, const Matrix& y) {
  Eigen::VectorXd w = Eigen::VectorXd::Zero(32);
  double loss = 0;
  for (int round = 0; round < 20; ++round) {
    Eigen::VectorXd gradient = Eigen::VectorXd::Zero(32);
    loss = 0;
#pragma omp parallel reduction(+ : loss)
    {
      Eigen::VectorXd mine = Eigen::VectorXd::Zero(32);
      Eigen::ArrayXd margin, p;
#pragma omp for
      for (Index start = 0; start < x.rows(); start += 256) {
        const Index rows = std::min<Index>(256, x.rows() - start);
        const auto block = x.middleRows(start, rows);
        const auto label = y.col(0).segment(start, rows).array();
        margin = block * w;
        p = 1 / (1 + (-margin).exp());
        loss -= (p.log() - (1 - label) * margin).sum();
        mine.noalias() += block.transpose() * (p - label).matrix();
      }
#pragma omp critical
      gradient += mine;
    }
    w -= gradient / static_cast<double>(x.rows());
  }
  return loss / static_cast<double>(x.rows());
}

}  // namespace

std::function<double()> prepare_iterative(const std::string& workload, const std::string& folder) {
  if (workload == "pagerank") return [graph = read_graph(folder + "/edges.txt")] { return pagerank(graph); };
  const std::string points = folder + "/points.h5";
  if (workload == "kmeans") return [x = read_matrix(points, "features")] { return kmeans(x); };
  if (workload != "logreg") throw std::invalid_argument("there is no workload " + workload);
  return [x = read_matrix(points, "features"), y = read_matrix(points, "labels")] { return logreg(x, y); };
}
