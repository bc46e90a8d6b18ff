// Variables of which only some members outlive a call.
volatile long source = 41, sink;
__attribute__((noinline)) void stop() { sink = 0; }

struct Plain { long kept, gone; };
struct Padded { char tag; long wide; };
struct Managed {
  long kept, gone;
  ~Managed() { sink = kept; }
};

int main() {
  Plain plain{source, source};
  Padded padded{char(source + 1), source + 2};
  Managed managed{source, source};
  sink = plain.gone;
  sink = managed.gone;
  stop();
  sink = plain.kept;
  sink = padded.tag;
  sink = padded.wide;
}
