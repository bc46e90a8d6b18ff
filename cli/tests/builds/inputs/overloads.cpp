#include <vector>
void report(long);
struct Table {
  std::vector<int> rows;
  long find(int key) const;
  long find(const char *name) const;
};
long Table::find(int key) const {
  long total = key;

  for (int row : rows) total += row < key;  // <script>
  report(total);
  return 0;
}
long Table::find(const char *name) const { return name[0]; }
