// Holds a different number of each class, so that a count tells which class a name has found.
using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Depot
{
    public class Order { }
    public class Parcel { }
    public class Label { }
    public class LABEL { }
    public class Crate<T> { public class Lid { } }
    public struct Weight { public int Grams; }

    public static class Courier
    {
        public static async Task Deliver(Task signal) { await signal; }
    }

    public static class Program
    {
        static readonly List<object> Kept = new List<object>();

        static void Keep(int count, Func<object> make)
        {
            for (int i = 0; i < count; i++)
                Kept.Add(make());
        }

        public static void Main()
        {
            var never = new TaskCompletionSource<bool>();
            Kept.Add(never);
            Kept.Add(new byte[1]);
            Keep(101, () => new Order());
            Keep(102, () => new Parcel());
            Keep(103, () => new Returns.Parcel());
            Keep(104, () => new Label());
            Keep(105, () => new LABEL());
            Keep(106, () => new Crate<int>.Lid());
            Keep(107, () => new Crate<string>.Lid());
            Keep(108, () => new Dictionary<string, Order>());
            Keep(109, () => new List<Order>());
            Keep(110, () => new List<int>());
            Keep(111, () => new int?[3]);
            Keep(112, () => new int[2, 2]);
            Keep(113, () => new Order[1]);
            Keep(114, () => new List<ValueTuple<int, string>>());
            Keep(115, () => new Weight?[1]);
            Keep(116, () => new Order[1][]);
            Keep(117, () => Courier.Deliver(never.Task));
            Keep(118, () => new Crate<int>());
            Console.WriteLine("ready");
            Console.ReadLine();
        }
    }
}

namespace Returns
{
    public class Parcel { }
}
