// Fields of every kind with known values, and tables that grow with each line of input.
using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Values
{
    internal enum Status : sbyte { Lost = -2, Open = 0, Paid, Shipped }

    [Flags]
    internal enum Rights : ulong { None = 0, Read = 1, Write = 2, Top = 1UL << 63 }

    internal struct Point
    {
        public short X;
        public byte Y;
    }

    internal struct Tagged<T>
    {
        public string Tag;
        public T Item;
        public Point Place;
    }

    [StructLayout(LayoutKind.Explicit, Size = 24)]
    internal struct Padded
    {
        [FieldOffset(0)] public int Whole;
        [FieldOffset(0)] public short Half;
    }

#if NET && !NET6 && !NET7
    [System.Runtime.CompilerServices.InlineArray(3)]
    internal struct Triple
    {
        public short Item;
    }

    internal sealed class Recent
    {
        public Triple Three;
        public DateOnly Day = new DateOnly(2024, 2, 29);
        public TimeOnly Time = new TimeOnly(23, 59, 58, 500);

        public Recent() => (Three[0], Three[1], Three[2]) = (7, -8, 9);
    }
#endif

    internal class Parent
    {
        public int Inherited = 11;
    }

    internal sealed unsafe class Sample : Parent
    {
        public bool Yes = true;
        public char Letter = 'é';
        public sbyte Tiny = -128;
        public byte Octet = 255;
        public short Small = -32768;
        public ushort Port = 65535;
        public int Number = -123456789;
        public uint Unsigned = 4000000000;
        public long Large = long.MinValue;
        public ulong Huge = ulong.MaxValue;
        public float Tenth = 0.1f;
        public double Third = -1.0 / 3;
        public IntPtr Handle = new IntPtr(-5);
        public byte* Pointer = (byte*)0x1234;
        public Status Status = Status.Lost, Nameless = (Status)100;
        public Rights Rights = Rights.Read | Rights.Top;
        public DayOfWeek Weekday = DayOfWeek.Friday;
        public decimal Price = -19.90m, Most = decimal.MaxValue, Least = 0.0000000000000000000000000001m;
        public DateTime Placed = new DateTime(2026, 3, 1, 9, 30, 0, 250, DateTimeKind.Utc), Never;
        public DateTimeOffset Due = new DateTimeOffset(2026, 12, 31, 23, 0, 0, new TimeSpan(-3, -30, 0));
        public TimeSpan Late = -new TimeSpan(1, 2, 3, 4, 5);
        public Guid Id = new Guid("00112233-4455-6677-8899-aabbccddeeff");
        public int? Some = 42;
        public Tagged<Tagged<Status>> Nested = new Tagged<Tagged<Status>>
        {
            Tag = "outer",
            Item = new Tagged<Status> { Item = Status.Paid, Place = new Point { X = -3, Y = 4 } },
        };
        public Padded Padded;
        public string Plain = "hunter2-secret", Hostile = "=1+\u001b[2J',\"é\n", Long = new string('x', 300), Null;
        public object Boxed = 2.5, BoxedStatus = Status.Shipped, BoxedPrice = 1.5m;
        public int[] Numbers = new int[1000];
        public Status[] States = new Status[40];
        public short[,] Grid = { { 1, 2 }, { 3, 4 } };
        public Point[] Points = new Point[20000];
        public Dictionary<long, string> Names = new Dictionary<long, string> { { -7, "minus seven" } };

        public int Property { get; } = 5;

        public Sample()
        {
            for (int i = 0; i < Numbers.Length; i++)
            {
                Numbers[i] = i * i;
            }
            for (int i = 0; i < Points.Length; i++)
            {
                Points[i] = new Point { X = (short)-i, Y = (byte)i };
            }
            fixed (Padded* padded = &Padded)
            {
                ((long*)padded)[1] = 0x4e49444441505f21;
                padded->Whole = 0x10002;
            }
        }
    }

    // Enough of them take the walk's fast path.
    internal sealed class Row
    {
        public long Wide;
        public string Name;
        public int Index;
        public byte[] Bytes;
    }

    internal sealed class Cargo
    {
        public readonly byte[] Load = new byte[200];
    }

    internal static class Program
    {
        private static readonly List<object> Kept = new List<object>();
        private static readonly Dictionary<string, Cargo> ByName = new Dictionary<string, Cargo>();
        private static readonly Dictionary<int, Cargo> ByNumber = new Dictionary<int, Cargo>();
        private static readonly ConcurrentDictionary<long, Cargo> Shared = new ConcurrentDictionary<long, Cargo>();
        private static readonly HashSet<Guid> Seen = new HashSet<Guid>();
        private static readonly Hashtable Old = new Hashtable();

        private static void Grow()
        {
            for (int end = ByName.Count + 2000, i = ByName.Count; i < end; i++)
            {
                ByName["session\t" + i] = new Cargo();
                ByNumber[-i] = new Cargo();
                Shared[7000000 + i] = new Cargo();
                Old[(short)i] = new Cargo();
            }
            // Its array must get longer each time.
            for (int end = Math.Max(1000, 3 * Seen.Count); Seen.Count < end;)
            {
                Seen.Add(new Guid(Seen.Count, 0, 0, new byte[8]));
            }
            ByNumber.Remove(1 - ByName.Count);
        }

        private static void Main()
        {
            Kept.Add(new Sample());
#if NET && !NET6 && !NET7
            Kept.Add(new Recent());
#endif
            for (int i = 0; i < 5000; i++)
            {
                string name = new string(i % 7 == 0 ? 'ü' : 'r', i % 150) + i;
                Kept.Add(new Row { Index = i, Wide = (long)i << (i % 52), Name = name, Bytes = new[] { (byte)i } });
            }
            Console.WriteLine("ready");
            while (Console.ReadLine() != null)
            {
                Grow();
                Console.WriteLine("grown");
            }
        }
    }
}
