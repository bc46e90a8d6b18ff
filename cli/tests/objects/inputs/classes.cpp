// A value of each kind of C++ type.
namespace shapes {
enum class Side : unsigned char { Left, Right = 200 };

struct Base {
    int id = 1;
    virtual int area() const { return 0; }
};

class Square : public virtual Base {
    int edge = 4;

public:
    static const int corners = 4;
    static int made;
    int area() const override;
};

int Square::made = 8;

template <typename Item, int Count, typename... Rest> struct Row { Item items[Count]; };
}

using namespace shapes;

void stop() {}

int Square::area() const {
    stop();
    return edge * edge;
}

Side side = Side::Right;
Row<long, 2, char> row = {{3, -4}};
int Base::*field = &Base::id;

int main() {
    Square square;
    const Base &base = square;
    return base.area() != 16;
}
