//! Threads, panics, hash maps, formatting, wide integers, floats, trait objects and a large frame.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hint::black_box;
use std::sync::{Arc, Mutex, mpsc};

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        print!("{} ", self.0);
    }
}

fn main() {
    let (counts, (sender, receiver)) = (Arc::new(Mutex::new(HashMap::new())), mpsc::channel());
    std::thread::scope(|scope| {
        for word in ["one", "two", "one"] {
            let (counts, sender) = (counts.clone(), sender.clone());
            scope.spawn(move || {
                *counts.lock().unwrap().entry(word).or_insert(0) += 1;
                sender.send(black_box([1_u8; 100_000]).iter().map(|&byte| u32::from(byte)).sum::<u32>()).unwrap();
            });
        }
    });
    let sorted: BTreeMap<_, _> = counts.lock().unwrap().drain().collect();
    print!("{sorted:?} {} ", receiver.try_iter().sum::<u32>());

    std::panic::set_hook(Box::new(|_| {}));
    let outcome = std::panic::catch_unwind(|| {
        let _guard = Noisy("dropped");
        vec![1, 2][black_box(2)]
    });
    let values: [Box<dyn Debug>; 4] = [
        Box::new(outcome.is_err()),
        Box::new(black_box(i128::MIN) / black_box(-1_000_000_007)),
        Box::new(black_box(2.0_f64).sqrt().mul_add(3.0, 0.25) as f32),
        Box::new((black_box(1e30_f64) as u64, black_box(200_u8).checked_mul(2))),
    ];
    print!("{values:?}");
}
