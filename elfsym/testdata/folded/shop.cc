#line 200
namespace shop {
struct Cart {
  Cart(int);
  int items;
};
Cart::Cart(int n) : items(n * 19) {}

int price(int n) {
  return n * 23 + 1;
}

int cost(int n) {
  return n * 23 + 1;
}

int total(int n) { return n * 29 + 2; }
int sum(int n) __attribute__((alias("_ZN4shop5totalEi")));
}
