/** An exact decimal number: `digits` / 10^`scale`. */
class Dec {
  constructor(digits, scale) {
    this.digits = scale < 0 ? digits * 10n ** BigInt(-scale) : digits;
    this.scale = Math.max(scale, 0);
  }

  static of(text) {
    const [, sign, whole, fraction = "", exponent = "0"] = /^(-?)(\d*)(?:\.(\d+))?(?:e([-+]?\d+))?$/i.exec(text);
    return new Dec(BigInt(sign + whole + fraction), fraction.length - parseInt(exponent, 10));
  }

  get sign() {
    return (this.digits > 0n) - (this.digits < 0n);
  }

  plus(other) {
    const scale = Math.max(this.scale, other.scale);
    return new Dec(this.rounded(scale).digits + other.rounded(scale).digits, scale);
  }

  minus(other) {
    return this.plus(new Dec(-other.digits, other.scale));
  }

  times(other) {
    return new Dec(this.digits * other.digits, this.scale + other.scale);
  }

  percentOf(other) {
    return new Dec(this.digits * other.digits, this.scale + other.scale + 2);
  }

  compare(other) {
    return this.minus(other).sign;
  }

  /** Halves go away from zero, as everything does with "up"; "down" cuts off. */
  rounded(scale, mode = "half-up") {
    if (scale >= this.scale) return new Dec(this.digits * 10n ** BigInt(scale - this.scale), scale);
    const unit = 10n ** BigInt(this.scale - scale);
    const push = { "half-up": unit / 2n, down: 0n, up: unit - 1n }[mode];
    return new Dec((this.digits + BigInt(this.sign) * push) / unit, scale);
  }

  /** All its digits, with at least `decimals` after the point. */
  text(decimals = 0, point = ".", group = "") {
    const padded = (BigInt(this.sign) * this.digits).toString().padStart(this.scale + 1, "0");
    const split = padded.length - this.scale;
    const whole = padded.slice(0, split).replace(/\B(?=(\d{3})+$)/g, group);
    const fraction = padded.slice(split).replace(/0+$/, "").padEnd(decimals, "0");
    return (this.sign < 0 ? "−" : "") + whole + (fraction && point + fraction);
  }
}
